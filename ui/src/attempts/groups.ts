import type { RunSummary } from "../protocol";
import { attemptOf, runs, runsOf, sessionRuns } from "../state/runs";

/** The group that a run is, or belongs to, or else the newest of its session. */
export function groupNear(run: RunSummary): RunSummary | undefined {
  if (run.kind === "attempts") return run;
  const own = runs.get(attemptOf(run)?.group ?? "");
  return own ?? runsOf(sessionRuns.get(run.session)).findLast(({ kind }) => kind === "attempts");
}
