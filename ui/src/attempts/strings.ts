import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  attempts: "Attempts",
  count: (count: number) => plural(count, "attempt"),
  compare: "Compare",
  recommended: "Recommended",
  reviewersChoice: "Reviewer's choice",
  stages: { accepted: "Accepted", discarded: "Set aside", branched: "On a branch" },
  noChange: "Changed no files",
  notChecked: "Not checked",
  stale: "Its checks are stale",
  files: (count: number) => plural(count, "file"),
  discardAll: "Discard all",
  stopAll: "Stop all",
  openAttempt: "Open its run",
  nonePassed: "No attempt passed the checks without tampering, so none is recommended.",
  unchecked: "No check has run on these attempts, so they are ranked only by size.",
  tie: (numbers: number[]) =>
    `The checks cannot tell attempts ${new Intl.ListFormat("en").format(numbers.map(String))} apart.`,
  askReviewer: "Ask code-reviewer",
  reviewing: "code-reviewer is comparing them…",
  reviewerChose: (number: number) => `code-reviewer chose attempt ${number}.`,
  noChoice: "code-reviewer made no choice.",
  openReview: "Open the review",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
