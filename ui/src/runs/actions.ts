import type { MenuItem } from "../controls/Menu";
import { sessionCommand } from "../engine/client";
import type { RunAction, RunSummary } from "../protocol";
import { runsOf, sessionRuns } from "../state/runs";
import { showSession } from "../state/sessions";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { t } from "./strings";

export const stopRun = ({ id }: RunSummary) => attempt(sessionCommand("Stop", { run: id }));
export const retryRun = ({ id }: RunSummary) => attempt(sessionCommand("Retry", { run: id }));
export const markRead = ({ id }: RunSummary) => attempt(sessionCommand("MarkRead", { run: id }));
export const openRun = (run: RunSummary) => attempt(showSession(run.session, run.id));

/** What can be done to a subagent or shell as it is now. */
export function steeringActions(run: RunSummary): MenuItem[] {
  const move = () => attempt(sessionCommand("MoveToBackground", { run: run.id }));
  const items: Partial<Record<RunAction, MenuItem>> = {
    move_to_background: { label: t.moveToBackground, onSelect: move },
    retry: {
      label: run.status === "completed" && run.kind === "workflow" ? t.resumeWorkflow : t.retry,
      onSelect: () => retryRun(run),
    },
    try_now: { label: t.tryNow, onSelect: () => retryRun(run) },
    stop: { label: common.stop, onSelect: () => stopRun(run) },
  };
  const wasCutShort = (other: RunSummary) => other.parent === run.id && ["failed", "cancelled"].includes(other.status);
  // Retrying a group takes up only the attempts that did not complete.
  if (run.kind === "attempts" && !runsOf(sessionRuns.get(run.session)).some(wasCutShort)) delete items.retry;
  return run.actions.flatMap((action) => items[action] ?? []);
}
