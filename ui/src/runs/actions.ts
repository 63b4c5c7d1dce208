import type { MenuItem } from "../controls/Menu";
import { sessionCommand } from "../engine/client";
import type { RunSummary } from "../protocol";
import { isFinished, isWorking, runs } from "../state/runs";
import { showSession } from "../state/sessions";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { t } from "./strings";

export const stopRun = ({ id }: RunSummary) => attempt(sessionCommand("Stop", { run: id }));
export const retryRun = ({ id }: RunSummary) => attempt(sessionCommand("Retry", { run: id }));
export const markRead = ({ id }: RunSummary) => attempt(sessionCommand("MarkRead", { run: id }));
export const openRun = (run: RunSummary) => attempt(showSession(run.session, run.id));

export const canRetry = (run: RunSummary) =>
  run.kind !== "shell" && run.kind !== "dream" && (run.status === "failed" || run.status === "cancelled");

/** Retrying such a run ends its wait. That of a run in a worker is the worker's own. */
export const canTryNow = (run: RunSummary) => run.activity?.type === "retrying" && !run.worker.backend;

/** What can be done to a subagent or shell as it is now. */
export function steeringActions(run: RunSummary): MenuItem[] {
  const move = () => attempt(sessionCommand("MoveToBackground", { run: run.id }));
  return [
    ...(isWorking(run) && !run.background && runs.get(run.parent ?? "")?.kind !== "workflow"
      ? [{ label: t.moveToBackground, onSelect: move }]
      : []),
    ...(canRetry(run) ? [{ label: t.retry, onSelect: () => retryRun(run) }] : []),
    ...(canTryNow(run) ? [{ label: t.tryNow, onSelect: () => retryRun(run) }] : []),
    ...(run.kind === "workflow" && run.status === "completed"
      ? [{ label: t.resumeWorkflow, onSelect: () => retryRun(run) }]
      : []),
    ...(isFinished(run) ? [] : [{ label: common.stop, onSelect: () => stopRun(run) }]),
  ];
}
