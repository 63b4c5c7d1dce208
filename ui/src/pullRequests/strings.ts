import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  action: "Pull request…",
  updateAction: "Push update…",
  title: "Open a pull request",
  updateTitle: "Update the pull request",
  pushAndOpen: "Push and open",
  push: "Push",
  pushing: "Pushing…",
  remote: "Push to",
  branch: "New branch",
  base: "Merge into",
  titleField: "Title",
  description: "Description",
  message: "Commit message",
  goesTo: (branch: string, base: string) => `The branch is ${branch}, to be merged into ${base}.`,
  holds: (commits: number, hasRest: boolean): string => {
    if (commits === 0) return hasRest ? "One commit with all of the task's new changes is pushed." : "All is pushed.";
    return `${plural(commits, "commit")} by the agent${hasRest ? ", and one with what it left uncommitted" : ""}:`;
  },
  andMore: (count: number) => `and ${count} more`,
  ignored: (paths: string[]) => `Left out, because git ignores them: ${paths.join(", ")}`,
  takenBack: (paths: string[]) => `This takes back all that was pushed of: ${paths.join(", ")}`,
  withOwn: (count: number, base: string) => `Also push ${plural(count, "commit")} of mine that ${base} lacks`,
  needsOwn: "The changes build on these. Take them along, or push them yourself first.",
  runHook: "Run git's pre-push hook.",
  hookHelp: "It runs outside the sandbox, and may run files that an agent wrote.",
  asDraft: "Open it as a draft",
  opened: (number: number) => `Opened pull request #${number}.`,
  updated: (number: number) => `Pull request #${number} has the changes.`,
  onlyPushed: (cause: string, hasPage: boolean) =>
    `The branch is pushed. ${hasPage ? "Open the pull request in your browser. " : ""}${cause}`,
  showOnHost: "Show",
  pullRequest: "Pull request",
  pushed: "Pushed",
  way: (branch: string, base: string) => `${branch}, for ${base}`,
  comparePage: "Open the compare page",
  states: { open: "open", merged: "merged", closed: "closed" },
  ci: { passed: "CI passed", pending: "CI is running", failed: "CI failed" },
  noChecks: "The host names no CI checks yet.",
  mayUpdate: "The changes below await your review. Nothing new is pushed until you say so.",
  refresh: "Ask the host again",
  details: "Details",
  send: "Send to the agent",
  sent: "Sent to the agent",
  showAll: (count: number) => `Show ${count} more`,
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
