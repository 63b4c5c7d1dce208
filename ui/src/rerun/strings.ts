import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  rerun: "Rerun",
  compare: "Compare",
  agent: "Agent",
  model: "Model",
  sameModel: (model: string) => `The same (${model})`,
  ownModel: "The agent's own",
  start: "Run it again",
  none: "Try this task with another model or agent",
  help: "It gets the same prompt, in a copy with the files that it started with. The lead is not told.",
  limits:
    "Files are put back from the snapshots of what agents changed. Your own edits and deletions since then may remain.",
  reruns: "Reruns",
  numbered: (number: number) => `Rerun ${number}`,
  original: "Original",
  comparison: "Comparison",
  time: "Time",
  cost: "Cost",
  tokens: (count: number) => plural(count, "token"),
  noReport: "No report yet.",
  stepCount: (count: number) => plural(count, "tool call"),
  changes: "Changes",
  noChanges: "No changes.",
  showSteps: "Show more steps",
  review: "Review",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
