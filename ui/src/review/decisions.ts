import type { FilePick, LineComment, RunSummary } from "../protocol";
import { route } from "../state/route";
import { attempt, notify } from "../state/toasts";
import { reviewCommand } from "./command";
import { leftOuts, reloadResult, setComments } from "./state";
import { t } from "./strings";

/** With a `message`, the changes are also committed. */
export async function accept(run: RunSummary, picks: FilePick[], message?: string) {
  const accepting =
    message === undefined
      ? reviewCommand("Accept", { run: run.id, picks })
      : reviewCommand("Commit", { run: run.id, picks, message });
  const conflicts = await accepting.finally(() => reloadResult(run.id));
  if (conflicts.length > 0) throw new Error(t.notAccepted(conflicts.map(({ path }) => path)));
  leftOuts.set(run.id, undefined);
  if (message !== undefined) notify({ text: t.committed(picks.length) });
}

export const restore = (run: RunSummary) => reviewCommand("Restore", { run: run.id });

export async function discard(run: RunSummary) {
  await reviewCommand("Discard", { run: run.id });
  notify({ text: t.discarded, action: { label: t.redo, run: () => attempt(restore(run)) } });
}

export async function sendBack(run: RunSummary, comments: LineComment[], note: string) {
  await reviewCommand("SendBack", { run: run.id, comments, note });
  setComments(run.id, []);
}

export async function examine({ id, session }: RunSummary, agent: string) {
  const run = await reviewCommand("Examine", { run: id, agent });
  const open = () => route.set({ type: "session", session, run });
  notify({ text: t.examining(agent), action: { label: t.openRun, run: open } });
}
