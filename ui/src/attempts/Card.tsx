import { FindingLine, Line, RunLine } from "../checks/Lines";
import { t as checkWords } from "../checks/strings";
import { Chip } from "../controls/Chip";
import { DiffStat } from "../controls/DiffStat";
import { symbolOf } from "../controls/StatusSymbol";
import type { Checks, RankedAttempt, RunSummary } from "../protocol";
import { ActivityText } from "../runs/ActivityText";
import { Elapsed } from "../runs/RunFacts";
import { useMarkRead } from "../runs/useMarkRead";
import { nameOf } from "../state/runs";
import { formatCost, shortModel } from "../text/format";
import { t } from "./strings";

interface CardProps {
  run: RunSummary;
  ranked: RankedAttempt;
  /** Why it is first, if there is a reason. */
  praise?: string;
  isSelected: boolean;
  onSelect: () => void;
}

export function Card({ run, ranked: { number, checks }, praise, isSelected, onSelect }: CardProps) {
  useMarkRead(run);
  const { offer } = run.review;
  const stage = offer?.stage.type;
  const decision = stage && stage !== "awaiting" && stage !== "unchanged" && t.stages[stage];
  return (
    <button
      type="button"
      className="attempts-card card stack"
      aria-pressed={isSelected}
      aria-keyshortcuts={String(number)}
      data-aside={stage === "discarded"}
      onClick={onSelect}
    >
      <span className="attempts-card-head row wrap">
        <b>{nameOf(run)}</b>
        <Chip title={run.model}>{shortModel(run.model)}</Chip>
        <span className={`meta ${stage === "discarded" ? "" : "good"}`}>{decision || praise}</span>
      </span>
      <span className="checks-lines">
        {run.status !== "completed" && (
          <Line kind={symbolOf(run)}>
            <ActivityText run={run} className="attempts-activity" />
          </Line>
        )}
        {checks && <Summary checks={checks} />}
        {!checks && run.status === "completed" && (
          <Line kind="none">{!offer || stage === "unchanged" ? t.noChange : t.notChecked}</Line>
        )}
      </span>
      <span className="attempts-card-foot row wrap">
        {offer && offer.files > 0 && (
          <>
            <DiffStat added={offer.added} removed={offer.removed} />
            <span className="meta">{t.files(offer.files)}</span>
          </>
        )}
        <span className="meta">
          <Elapsed run={run} /> · {formatCost(run.total)}
        </span>
      </span>
    </button>
  );
}

/** What sets attempts apart. The panel below has the rest. */
function Summary({ checks: { runs, findings, send_backs, is_stale } }: { checks: Checks }) {
  const after = send_backs > 0 ? checkWords.afterSendBacks(send_backs) : undefined;
  // After tampering, what else passes proves nothing.
  const hasTampered = findings.some(({ tone }) => tone === "tampering");
  const last = runs.findLast(({ outcome }) => outcome !== "passed") ?? runs.at(-1);
  return (
    <>
      {is_stale && <Line kind="warning">{t.stale}</Line>}
      {runs.map((check) => (
        <RunLine key={check.command} check={check} isStale={is_stale} most={1} after={check === last ? after : ""} />
      ))}
      {findings
        .filter(({ tone }) => tone !== "neutral" && !(tone === "good" && hasTampered))
        .map((finding) => (
          <FindingLine
            key={finding.kind}
            finding={finding}
            isStale={is_stale}
            most={finding.kind === "adds_dependency" ? 2 : 0}
          />
        ))}
    </>
  );
}
