import { sessionCommand } from "../engine/client";
import type { Effort, RunSummary } from "../protocol";
import { Cell } from "../state/store";

/** A change that waits for the user's word, with the cached tokens that it would throw away. */
export const pendingModelChange = new Cell<{ tokens: number; change: () => Promise<unknown> } | undefined>(undefined);

/** Changes a run's model or effort. If that would throw away a large prompt cache, the user is asked first. */
export async function setModel(run: RunSummary, model: string, effort: Effort | null) {
  if (model === run.model && effort === run.effort) return;
  const change = () => sessionCommand("SetModel", { run: run.id, model, effort });
  const tokens = await sessionCommand("CachedTokens", { run: run.id });
  if (tokens === null) await change();
  else pendingModelChange.set({ tokens, change });
}
