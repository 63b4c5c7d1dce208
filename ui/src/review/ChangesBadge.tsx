import { DiffStat } from "../controls/DiffStat";
import { reviewCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { RunSummary } from "../protocol";
import type { SessionTabProps } from "../registry/feature";
import { awaitsReview, isWithin, runsOf, sessionRuns } from "../state/runs";
import { useEntry } from "../state/store";
import { concernsReview } from "./updates";

/** Lines are counted anew after each edit, which past this many files is too much work for a badge. */
const MAX_FILES = 200;

/** The lines that the Changes tab would show for the run. */
export function ChangesBadge({ session, run }: SessionTabProps) {
  const all = useEntry(sessionRuns, session.id);
  const { isolation, offer } = run.review;
  if (isolation) return offer && awaitsReview(run) && <DiffStat added={offer.added} removed={offer.removed} />;
  const offering = runsOf(all).filter((other) => other.review.offer && isWithin(other, run.id));
  const files = [run, ...offering].reduce((sum, { files_count }) => sum + files_count, 0);
  return files > 0 && files <= MAX_FILES && <LinesInPlace run={run} />;
}

function LinesInPlace({ run }: { run: RunSummary }) {
  const { data } = useQuery(
    run.id,
    () => reviewCommand("ChangedLines", { run: run.id }),
    (update) => concernsReview(update, run.session),
  );
  return data && <DiffStat added={data[0]} removed={data[1]} />;
}
