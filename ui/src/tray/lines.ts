import type { RunId } from "../protocol";
import { attention, isFinished, runs } from "../state/runs";
import { Cell } from "../state/store";

const LINGER_MILLIS = 3000;

/** Background tasks that work, that failed and are unread, or that ended a moment ago. Oldest first. */
export const trayLines = new Cell<RunId[]>([]);

const lingering = new Set<RunId>();
let unfinished = new Set<RunId>();

function refresh() {
  const tasks = attention.get().filter((run) => run.background);
  const before = unfinished;
  unfinished = new Set(tasks.filter((run) => !isFinished(run)).map((run) => run.id));
  for (const id of before.difference(unfinished)) {
    if (runs.get(id)?.status === "failed") continue;
    lingering.add(id);
    setTimeout(() => {
      lingering.delete(id);
      refresh();
    }, LINGER_MILLIS);
  }
  const failed = tasks.filter((run) => run.status === "failed" && run.unread).map((run) => run.id);
  const startOf = (id: RunId) => runs.get(id)?.created_at ?? 0;
  trayLines.set([...new Set([...unfinished, ...failed, ...lingering])].sort((a, b) => startOf(a) - startOf(b)));
}

attention.subscribe(refresh);
