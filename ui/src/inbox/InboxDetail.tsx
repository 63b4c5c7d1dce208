import { Comparison } from "../attempts/Comparison";
import { Button } from "../controls/Button";
import { contributions } from "../registry/features";
import { RequestCard } from "../requests/RequestCard";
import { ResultView } from "../review/ResultView";
import { openRun, retryRun } from "../runs/actions";
import { t as runWords } from "../runs/strings";
import { nameOf, useRun } from "../state/runs";
import { useSession } from "../state/sessions";
import { folderName, formatCost, formatDuration } from "../text/format";
import type { InboxItem } from "./items";
import { t } from "./strings";

export function InboxDetail({ item: { run: id, request }, onAnswered }: { item: InboxItem; onAnswered: () => void }) {
  const run = useRun(id);
  const session = useSession(run?.session);
  if (!run) return null;
  if (run.kind === "attempts" && !request) return <Comparison group={run} title={run.description} />;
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
        {request ? <RequestCard run={run} request={request} onAnswered={onAnswered} /> : <ResultView run={run} />}
      </div>
    </div>
  );
}
