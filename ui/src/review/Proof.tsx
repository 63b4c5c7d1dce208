import { ChecksPanel } from "../checks/Panel";
import type { RunSummary } from "../protocol";
import { awaitsReview } from "../state/runs";
import { countHunks, useLeftOut, useResult } from "./state";

/** The checks of a task's result, which lies in its copy or in the working tree. */
export function Proof({ run }: { run: RunSummary }) {
  const result = useResult(run.id);
  const [picked, all] = countHunks(result?.files ?? [], useLeftOut(run.id));
  const hasChange = awaitsReview(run) || result?.undoable === true;
  return <ChecksPanel run={run} hasChange={hasChange} isPartial={awaitsReview(run) && picked < all} />;
}
