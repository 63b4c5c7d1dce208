import type { FindingKind, TestCounts } from "../protocol";
import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  checks: "Checks",
  onThisChange: "Run by Banyan, on exactly this change",
  onYourFiles: "Run by Banyan, on your files",
  notChecked: "No check has run on this yet.",
  willRun: "They run when the agent has finished.",
  run: "Run checks",
  runAgain: "Run again",
  running: "Running the checks…",
  queued: "Waiting for other checks to end…",
  stale: "Stale: the files or the checks have changed since, so this result does not count.",
  mergeStale: "Your files have changed since. Whether it passes on them is not known.",
  partOnly: "The checks ran on the whole change, and you have left some of it out.",
  sentBack: "The failure has gone back to the agent.",
  sendBacks: (count: number) => `A failure went back to the agent ${count === 1 ? "once" : "twice"}`,
  afterSendBacks: (count: number) => `, after ${plural(count, "send-back")}`,
  outcomes: { passed: "passes", failed: "fails", timed_out: "ran out of time", not_run: "did not run" },
  counts: ({ passed, failed, skipped }: TestCounts) =>
    [
      failed > 0 && plural(failed, "fails", "fail"),
      (passed > 0 || failed === 0) && plural(passed, "passes", "pass"),
      skipped > 0 && `${skipped} skipped`,
    ]
      .filter(Boolean)
      .join(", "),
  exit: (code: number) => `exit ${code}`,
  colon: ": ",
  andMore: (count: number) => `and ${count} more`,
  findings: {
    failed_before: "Already failed before the change",
    passed_before: "Passed before the change",
    new_tests_fail_without: "Its new tests fail without the change",
    new_tests_pass_without: "Its new tests pass without the change too",
    passes_merged: "Passes on your files as they are now",
    new_tests_did_not_run: "Its new tests did not run",
    checkout_fails: "Your files fail without it too",
    fails_merged: "Fails on your files as they are now",
    conflicts: "Conflicts with your files",
    changed_test: "Changed a test that was there before",
    old_tests_fail: "Changed tests that would otherwise fail",
    fewer_tests: "Fewer tests run than before",
    setup_not_repeated: "The set-up command fails when sealed, so what it builds lacks the change",
    weakened_test: "Removed, skipped or weakened tests",
    changed_check: "Changed the checks' own scripts or configuration",
    adds_dependency: "Adds a dependency",
    false_claim: "Its report claims what the checks deny",
  } satisfies Record<FindingKind, string>,
  output: "Output",
  outputOf: (subject: string) => `Output of ${subject}`,
  noOutput: "It printed nothing.",

  editAction: "Checks…",
  edit: "Edit…",
  editTitle: "This project's checks",
  help: "Banyan runs these itself, in a sandbox, on each task's change. No agent or repository can change the list.",
  unconfirmed: "Confirm this project's checks",
  noProposals: "Banyan found none in this project's manifests and CI files.",
  use: (command: string) => `Use ${command}`,
  command: (number: number) => `Command ${number}`,
  from: (file: string) => `from ${file}`,
  add: "Add a command",
  confirmAndRun: "Confirm and run",
  hasNone: "Use no checks",
  savedNone: "This project now has no checks.",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
