import { useWindowFocus } from "../controls/useWindowFocus";
import { checksCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { RunId, RunSummary, Update } from "../protocol";
import { heldChecks } from "../state/checks";
import { runsOf, sessionRuns, useRun } from "../state/runs";
import { useEntry } from "../state/store";

export function useProjectChecks(project: string) {
  const query = useQuery(
    project,
    () => checksCommand("Project", { project }),
    ({ type }) => type === "setup_changed",
  );
  useWindowFocus(query.reload);
  return query;
}

/** Whatever any session does to the files, and a change of the commands, can turn a result stale. */
export const concernsChecks = (update: Update) =>
  update.type === "setup_changed" || (update.type === "event" && update.event.body.type === "review");

/** Has the engine hold these runs' results against the files, for as long as they are shown. */
export function useHoldChecks(shown: RunSummary[]) {
  const checked = shown.filter(({ review }) => review.checks);
  async function hold() {
    const runs = checked.map(({ id }) => id);
    const results = runs.length > 0 ? await checksCommand("Results", { runs }) : [];
    for (const [index, run] of runs.entries()) heldChecks.set(run, results[index] ?? undefined);
  }
  const query = useQuery(checked.map(({ id, review }) => `${id}/${review.checks?.at}`).join(), hold, concernsChecks);
  useWindowFocus(query.reload);
  return query;
}

/** The latest run of checks that the user started on this task. */
export function useChecker(task: { id: RunId; session: string }): RunSummary | undefined {
  const all = runsOf(useEntry(sessionRuns, task.session));
  return useRun(all.findLast(({ review }) => review.checking?.[0] === task.id)?.id);
}
