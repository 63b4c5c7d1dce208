import { area, sessionCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { Effort, ExtensionsReplies, RunSummary } from "../protocol";
import { Cell } from "../state/store";

export const extensionsCommand = area<"extensions", ExtensionsReplies>("extensions");

export type CommandDialog =
  | { type: "help" }
  | { type: "cost"; run: RunSummary }
  | { type: "model"; run: RunSummary | undefined; filter: string }
  | { type: "cache"; tokens: number; change: () => Promise<unknown> }
  | { type: "resume"; filter: string };

/** What a built-in command has opened. */
export const dialog = new Cell<CommandDialog | undefined>(undefined);

/** Changes a run's model or effort. If that would throw away a large prompt cache, the user is asked first. */
export async function setModel(run: RunSummary, model: string, effort: Effort | null) {
  if (model === run.model && effort === run.effort) return;
  const change = () => sessionCommand("SetModel", { run: run.id, model, effort });
  const tokens = await sessionCommand("CachedTokens", { run: run.id });
  if (tokens === null) await change();
  else dialog.set({ type: "cache", tokens, change });
}

export function useJobs() {
  return useQuery(
    "jobs",
    () => extensionsCommand("Jobs", {}),
    ({ type }) => type === "jobs_changed" || type === "session_deleted",
  );
}
