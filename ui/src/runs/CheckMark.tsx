import { Chip } from "../controls/Chip";
import type { RunSummary } from "../protocol";
import { checksOf, heldChecks, isPass, type Standing, standingOf, useChecks } from "../state/checks";
import { attemptOf, isWorking, useAttempts } from "../state/runs";
import { useEntries } from "../state/store";
import { t } from "./strings";

const TONES: Record<Standing, "good" | "ask" | "bad" | undefined> = {
  passed: "good",
  warned: "ask",
  clashes: "bad",
  tampered: "bad",
  failed: "bad",
  not_run: "ask",
  sent_back: "ask",
  stale: undefined,
};

/** What the checks say of a run's change, or of a group's attempts, in a word or two. */
export function CheckMark({ run }: { run: RunSummary }) {
  return run.kind === "attempts" ? <GroupMark group={run} /> : <TaskMark run={run} />;
}

function TaskMark({ run }: { run: RunSummary }) {
  const checks = useChecks(run);
  if (!checks) return null;
  const standing = standingOf(checks);
  return (
    <Chip tone={TONES[standing]} title={t.standings[standing][1]}>
      {t.standings[standing][0]}
    </Chip>
  );
}

function GroupMark({ group }: { group: RunSummary }) {
  const attempts = useAttempts(group);
  useEntries(
    heldChecks,
    attempts.map(({ id }) => id),
  );
  const passed = attempts.filter((attempt) => isPass(checksOf(attempt))).length;
  const count = attempts.map(attemptOf)[0]?.of;
  const accepted = attempts.find(({ review }) => review.offer?.stage.type === "accepted");
  if (accepted) return <Chip>{t.attemptAccepted(attemptOf(accepted)?.number ?? 0)}</Chip>;
  const branched = attempts.find(({ review }) => review.offer?.stage.type === "branched");
  if (branched) return <Chip>{t.attemptBranched(attemptOf(branched)?.number ?? 0)}</Chip>;
  if (!count || !attempts.some(({ review }) => review.checks)) return null;
  return <Chip tone={passed > 0 ? "good" : isWorking(group) ? undefined : "bad"}>{t.attemptsPass(passed, count)}</Chip>;
}
