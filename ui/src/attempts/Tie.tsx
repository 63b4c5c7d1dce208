import { Button } from "../controls/Button";
import { StatusSymbol } from "../controls/StatusSymbol";
import { useBusy } from "../controls/useBusy";
import { attemptsCommand } from "../engine/client";
import type { Ranking, RunId } from "../protocol";
import { openRun } from "../runs/actions";
import { useMarkRead } from "../runs/useMarkRead";
import { isWorking, useRun } from "../state/runs";
import { attempt } from "../state/toasts";
import { t } from "./strings";

/** Offers a reviewer where the checks cannot decide, and says what came of it. */
export function Tie({ group, ranking }: { group: RunId; ranking: Ranking }) {
  const reviewer = useRun(ranking.reviewer ?? undefined);
  useMarkRead(reviewer);
  const { busy, run: work } = useBusy();
  const tied = ranking.attempts.filter(({ run }) => ranking.tied.includes(run)).map(({ number }) => number);
  const choice = ranking.attempts.find(({ run }) => run === ranking.reviewers_choice);
  if (tied.length === 0 && !choice) return null;
  const isReviewing = reviewer !== undefined && isWorking(reviewer);
  const outcome = isReviewing ? t.reviewing : choice ? t.reviewerChose(choice.number) : reviewer && t.noChoice;
  return (
    <div className="row wrap" role="status">
      {isReviewing && <StatusSymbol kind="running" />}
      <span className="dim">
        {tied.length > 0 && t.tie(tied.toSorted())} {outcome}
      </span>
      {reviewer && (
        <Button variant="chip" onClick={() => openRun(reviewer)}>
          {t.openReview}
        </Button>
      )}
      {!isReviewing && !choice && (
        <Button
          variant="chip"
          disabled={busy}
          onClick={() => work(() => attempt(attemptsCommand("BreakTie", { group })))}
        >
          {t.askReviewer}
        </Button>
      )}
    </div>
  );
}
