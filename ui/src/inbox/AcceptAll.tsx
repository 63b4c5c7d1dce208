import { FindingLine, Line } from "../checks/Lines";
import { OutputButton } from "../checks/OutputButton";
import { useChecker } from "../checks/queries";
import { t as checkWords } from "../checks/strings";
import { Button } from "../controls/Button";
import { StatusSymbol } from "../controls/StatusSymbol";
import type { RunId, RunSummary } from "../protocol";
import { stopRun } from "../runs/actions";
import { CheckMark } from "../runs/CheckMark";
import { checksOf, heldChecks, isPass, useChecks } from "../state/checks";
import { isWorking, nameOf, runs } from "../state/runs";
import { useCell, useEntries } from "../state/store";
import { translate } from "../text/engine";
import { common } from "../text/strings";
import { acceptPassing, type Batch, batch, isUnderWay } from "./batch";
import { t } from "./strings";

/** Below the list. `waiting` are the tasks that await review, in the order in which they are to be merged. */
export function AcceptAllBar({ waiting, onShow }: { waiting: RunId[]; onShow: () => void }) {
  const tasks = useEntries(runs, waiting);
  useEntries(heldChecks, waiting);
  const latest = useCell(batch);
  // The engine checks a stale result again, so that one may pass too.
  const mayPass = tasks.map(checksOf).some((checks) => isPass(checks) || checks?.is_stale);
  if (!mayPass && !latest) return null;
  function start() {
    void acceptPassing(waiting);
    onShow();
  }
  return (
    <div className="inbox-foot stack">
      {latest && (
        <Button variant="quiet" onClick={onShow}>
          {isUnderWay(latest) && <StatusSymbol kind="running" />}
          {isUnderWay(latest) ? t.accepting : t.showAccount}
        </Button>
      )}
      {mayPass && !isUnderWay(latest) && (
        <Button title={t.acceptAllHelp} onClick={start}>
          {t.acceptAll}
        </Button>
      )}
    </div>
  );
}

/** How far the batch has come, and at its end what became of each task. */
export function Account({ shown, onOpen }: { shown: Batch; onOpen: (run: RunSummary) => void }) {
  const tasks = useEntries(runs, shown.runs);
  const { outcome, error } = shown;
  const accepted = outcome?.accepted.length ?? tasks.filter(isAccepted).length;
  return (
    <section className="column grow" aria-label={t.acceptAll}>
      <header className="bar">
        <h2 className="inbox-title truncate">{t.acceptAll}</h2>
        <span className="meta grow truncate" role="status">
          {outcome ? t.account(accepted, outcome.skipped.length, outcome.stopped_at !== null) : t.soFar(accepted)}
        </span>
      </header>
      <div className="inbox-body column grow scroll">
        <p className="dim">{t.acceptAllHelp}</p>
        {error && (
          <p className="bad verbatim" role="alert">
            {error}
          </p>
        )}
        <ol className="inbox-account card rows">
          {tasks.map((run) => (
            <li key={run.id} className="stack">
              <div className="row">
                <button type="button" className="link truncate" onClick={() => onOpen(run)}>
                  {run.description}
                </button>
                <span className="meta grow truncate">{nameOf(run)}</span>
                <CheckMark run={run} />
              </div>
              <Fate run={run} shown={shown} />
            </li>
          ))}
        </ol>
      </div>
    </section>
  );
}

const isAccepted = ({ review }: RunSummary) => review.offer?.stage.type === "accepted";

function Fate({ run, shown }: { run: RunSummary; shown: Batch }) {
  const checker = useChecker(run);
  const checks = useChecks(run);
  const { outcome } = shown;
  const skipped = outcome?.skipped.find((refused) => refused.run === run.id);
  if (outcome ? outcome.accepted.includes(run.id) : isAccepted(run)) return <Line kind="done">{t.fates.accepted}</Line>;
  if (skipped) return <Line kind="none">{t.fates.skipped(translate(skipped.cause, skipped.template))}</Line>;
  if (outcome?.stopped_at?.run === run.id) {
    const finding = checks?.findings.find(({ kind }) => kind === "fails_merged" || kind === "conflicts");
    const output = finding?.output && (
      <OutputButton run={run.id} output={finding.output} title={checkWords.findings[finding.kind]} />
    );
    return (
      <>
        <Line kind="failed">
          <b>{t.fates.stopped}</b> {!finding && translate(outcome.stopped_at.cause, outcome.stopped_at.template)}
        </Line>
        {finding && <FindingLine finding={finding} isStale={false} aside={output} />}
      </>
    );
  }
  if (!isUnderWay(shown)) return <Line kind="none">{t.fates.notReached}</Line>;
  if (!checker || !isWorking(checker)) return <Line kind="queued">{t.fates.waiting}</Line>;
  const stop = (
    <Button variant="chip" onClick={() => stopRun(checker)}>
      {common.stop}
    </Button>
  );
  return (
    <Line kind="running" aside={stop}>
      {t.fates.checking}
    </Line>
  );
}
