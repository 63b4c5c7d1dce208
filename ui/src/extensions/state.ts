import { area } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { ExtensionsReplies, RunSummary } from "../protocol";
import { Cell } from "../state/store";

export const extensionsCommand = area<"extensions", ExtensionsReplies>("extensions");

export type CommandDialog =
  | { type: "help" }
  | { type: "cost"; run: RunSummary }
  | { type: "model"; run: RunSummary | undefined; filter: string }
  | { type: "resume"; filter: string };

/** What a built-in command has opened. */
export const dialog = new Cell<CommandDialog | undefined>(undefined);

export function useJobs() {
  return useQuery(
    "jobs",
    () => extensionsCommand("Jobs", {}),
    ({ type }) => type === "jobs_changed" || type === "session_deleted",
  );
}
