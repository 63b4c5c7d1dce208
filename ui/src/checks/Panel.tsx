import { Button } from "../controls/Button";
import { useBusy } from "../controls/useBusy";
import { checksCommand } from "../engine/client";
import type { Checks, RunId, RunSummary } from "../protocol";
import { stopRun } from "../runs/actions";
import { isBeingChecked, useChecks } from "../state/checks";
import { isWorking, useRun } from "../state/runs";
import { useSession } from "../state/sessions";
import { attempt } from "../state/toasts";
import { translateReason } from "../text/engine";
import { common } from "../text/strings";
import { formatLength } from "../timeline/scale";
import { Confirm } from "./Confirm";
import { EditChecksButton } from "./EditButton";
import { FindingLine, Line, RunLine } from "./Lines";
import { OutputButton } from "./OutputButton";
import { useChecker, useHoldChecks, useProjectChecks } from "./queries";
import { t } from "./strings";

interface PanelProps {
  run: RunSummary;
  /** There is a change that the checks could run on. */
  hasChange: boolean;
  /** The user is about to accept less than what was checked. */
  isPartial?: boolean;
}

/** What the checks found on a run's change, and the ways to set them up and run them. */
export function ChecksPanel({ run, hasChange, isPartial }: PanelProps) {
  const session = useSession(run.session);
  if (!session || !(hasChange || run.review.checks || isBeingChecked(run))) return null;
  return <Panel run={run} hasChange={hasChange} isPartial={isPartial} project={session.project} lead={session.lead} />;
}

function Panel({ run, hasChange, isPartial, project, lead }: PanelProps & { project: string; lead: RunId }) {
  const known = useProjectChecks(project);
  const given = useRun(lead)?.review.given_checks;
  const held = useHoldChecks([run]);
  const checks = useChecks(run);
  const checker = useChecker(run);
  const { busy, run: work } = useBusy();
  const commands = given ?? known.data?.commands;
  const active = isBeingChecked(run) ? run : checker && isWorking(checker) ? checker : undefined;
  const canRun = hasChange && !active && !isWorking(run);

  if (!checks && !active && !commands?.length && !known.error) {
    if (commands !== null || !known.data || !canRun) return null;
    return (
      <section className="checks-panel card" aria-label={t.checks}>
        <Confirm project={project} checks={known.data} run={run.id} />
      </section>
    );
  }

  const isCurrent = checks !== undefined && !checks.is_stale && !checks.is_merge_stale;
  const start = () => work(() => attempt(checksCommand("Run", { run: run.id, again: isCurrent })));
  const hasFailed = checker?.status === "failed" && checker.created_at > (checks?.at ?? 0);
  const problem = known.error ?? held.error ?? (hasFailed ? translateReason(checker.reason) : undefined);
  return (
    <section className="checks-panel card stack" aria-label={t.checks}>
      <h3 className="caption">{!checks ? t.checks : checks.offer === null ? t.onYourFiles : t.onThisChange}</h3>
      {active && <Progress run={active} />}
      {checks && <Results run={run.id} checks={checks} />}
      {!checks && !active && (
        <Line kind="none">{isWorking(run) && run.review.isolation ? t.willRun : t.notChecked}</Line>
      )}
      {checks && !checks.is_stale && isPartial && <Line kind="warning">{t.partOnly}</Line>}
      {problem && <Line kind="failed">{problem}</Line>}
      {canRun && (
        <div className="row">
          {!!commands?.length && (
            <Button variant="chip" aria-keyshortcuts="r" disabled={busy} onClick={start}>
              {checks ? t.runAgain : t.run}
            </Button>
          )}
          {!given && <EditChecksButton project={project}>{t.edit}</EditChecksButton>}
        </div>
      )}
    </section>
  );
}

function Progress({ run }: { run: RunSummary }) {
  const step = run.activity?.type === "tool" && run.activity.subject;
  const stop = (
    <Button variant="chip" onClick={() => stopRun(run)}>
      {common.stop}
    </Button>
  );
  return (
    <div role="status">
      <Line kind="running" aside={stop}>
        {run.activity?.type === "queued" ? t.queued : t.running} {step && <span className="dim">{step}</span>}
      </Line>
    </div>
  );
}

function Results({ run, checks }: { run: RunId; checks: Checks }) {
  const isStale = checks.is_stale;
  const link = (output: string | null, title: string) =>
    output !== null && <OutputButton run={run} output={output} title={title} />;
  return (
    <>
      {isStale && (
        <Line kind="warning">
          <b className="ask">{t.stale}</b>
        </Line>
      )}
      <div className={`checks-lines ${isStale ? "dim" : ""}`}>
        {checks.runs.map((check) => {
          const aside = (
            <>
              {check.outcome !== "not_run" && <span className="meta">{formatLength(check.millis)}</span>}
              {link(check.output, t.outputOf(check.command))}
            </>
          );
          return <RunLine key={check.command} check={check} isStale={isStale} aside={aside} />;
        })}
        {checks.findings.map((finding) => (
          <FindingLine
            key={finding.kind}
            finding={finding}
            isStale={isStale}
            aside={link(finding.output, t.findings[finding.kind])}
          />
        ))}
        {checks.is_merge_stale && !isStale && <Line kind="none">{t.mergeStale}</Line>}
        {checks.is_sent_back && <Line kind="none">{t.sentBack}</Line>}
        {!checks.is_sent_back && checks.send_backs > 0 && <Line kind="none">{t.sendBacks(checks.send_backs)}</Line>}
      </div>
    </>
  );
}
