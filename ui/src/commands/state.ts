import type { RunSummary } from "../protocol";
import { Cell } from "../state/store";

export type CommandDialog =
  | { type: "help" }
  | { type: "cost"; run: RunSummary }
  | { type: "model"; run: RunSummary | undefined; filter: string }
  | { type: "resume"; filter: string };

/** What a built-in command has opened. */
export const dialog = new Cell<CommandDialog | undefined>(undefined);
