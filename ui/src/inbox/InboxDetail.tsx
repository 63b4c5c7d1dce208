import { Button } from "../controls/Button";
import { Pending } from "../controls/Placeholder";
import { sessionCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { RunSummary } from "../protocol";
import { contributions } from "../registry/features";
import { RequestCard } from "../requests/RequestCard";
import { openRun, retryRun } from "../runs/actions";
import { t as runWords } from "../runs/strings";
import { useMarkRead } from "../runs/useMarkRead";
import { nameOf, useRun } from "../state/runs";
import { useSession } from "../state/sessions";
import { translateReason } from "../text/engine";
import { folderName, formatCost, formatDuration } from "../text/format";
import { ReportView } from "../transcript/ReportView";
import type { InboxItem } from "./items";
import { t } from "./strings";

export function InboxDetail({ item: { run: id, request }, onAnswered }: { item: InboxItem; onAnswered: () => void }) {
  const run = useRun(id);
  const session = useSession(run?.session);
  if (!run) return null;
  const facts = request ? [] : [formatDuration(run.time.elapsed), !run.policy.is_process && formatCost(run.total)];
  return (
    <div className="column grow">
      <header className="bar inbox-header">
        <h2 className="truncate">{run.kind === "lead" ? session?.title : run.description}</h2>
        <span className="meta grow truncate">{[nameOf(run), ...facts].filter(Boolean).join(" · ")}</span>
        <div className="row wrap">
          <Button aria-keyshortcuts="o" onClick={() => openRun(run)}>
            {t.openRun}
          </Button>
          {run.actions.includes("retry") && run.status !== "completed" && (
            <Button onClick={() => retryRun(run)}>{runWords.retry}</Button>
          )}
          {!request && contributions("ResultActions").map(({ key, Part }) => <Part key={key} run={run} />)}
        </div>
      </header>
      <div className="inbox-body column grow scroll">
        {session && (
          <p className="meta truncate" title={session.project}>
            {t.inSession(session.title, folderName(session.project))}
          </p>
        )}
        {request ? <RequestCard run={run} request={request} onAnswered={onAnswered} /> : <Result run={run} />}
      </div>
    </div>
  );
}

function Result({ run }: { run: RunSummary }) {
  const report = useQuery(`${run.id}/${run.finished_at}`, () => sessionCommand("Report", { run: run.id }));
  useMarkRead(run);
  return (
    <>
      <div className="inbox-summary">
        <section className="card stack" aria-label={t.report}>
          {run.reason && (
            <p className={`verbatim ${run.status === "failed" ? "bad" : "dim"}`}>{translateReason(run.reason)}</p>
          )}
          {report.data === undefined && <Pending {...report} />}
          {report.data && <ReportView report={report.data} isOutput={run.policy.is_process} />}
        </section>
        {contributions("ResultEvidence").map(({ key, Part }) => (
          <Part key={key} run={run} />
        ))}
      </div>
      {contributions("ResultDetail").map(({ key, Part }) => (
        <Part key={key} run={run} />
      ))}
    </>
  );
}
