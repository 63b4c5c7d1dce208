import { catalogue } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  inbox: "Inbox",
  keys: "J / K to move",
  needsYou: "Needs you",
  toReview: "To review",
  pullRequests: "Pull requests",
  done: "Done",
  partlyAccepted: "partly accepted",
  stages: { accepted: "accepted", discarded: "discarded", branched: "on a branch" },
  plan: "A plan to approve",
  empty: "Nothing needs you",
  emptyHelp: "Approvals, questions and background results from every session gather here.",
  choose: "Choose an entry",
  openRun: "Open run",
  report: "Report",
  inSession: (title: string, project: string) => `${title} · ${project}`,
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
