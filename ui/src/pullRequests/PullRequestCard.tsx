import { RefreshCw } from "lucide-react";
import { useEffect, useState } from "react";
import { Button, IconButton } from "../controls/Button";
import { Link } from "../controls/Markdown";
import { Waiting } from "../controls/Placeholder";
import { StatusSymbol } from "../controls/StatusSymbol";
import { useBusy } from "../controls/useBusy";
import { pullRequestsCommand } from "../engine/client";
import type { OpenedPullRequest, PullRequestStatus, RunSummary } from "../protocol";
import { awaitsReview, isWorking } from "../state/runs";
import { useEntry } from "../state/store";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { refresh, statuses } from "./state";
import { t } from "./strings";
import "./pullRequests.css";

const SYMBOLS = { passed: "done", pending: "queued", failed: "failed" } as const;
const CHECKS_SHOWN = 6;
const COMMENTS_SHOWN = 10;

export function PullRequestCard({ run }: { run: RunSummary }) {
  const known = run.review.pull_request;
  if (!known?.pushed) return null;
  const { opened, route, compare_page } = known;
  const way = t.way(`${route.remote}/${route.branch}`, `${route.base_remote}/${route.base}`);
  return (
    <section className="pull-requests-card card stack" aria-label={t.pullRequest}>
      {opened ? (
        <Opened key={known.pushed.commit} run={run} opened={opened} way={way} />
      ) : (
        <div className="row">
          <h3 className="caption">{t.pushed}</h3>
          <span className="meta grow truncate">{way}</span>
          {compare_page && <Link url={compare_page}>{t.comparePage}</Link>}
        </div>
      )}
      {awaitsReview(run) && !isWorking(run) && opened?.state === "open" && <p className="dim">{t.mayUpdate}</p>}
    </section>
  );
}

function Opened({ run, opened, way }: { run: RunSummary; opened: OpenedPullRequest; way: string }) {
  const { status, error } = useEntry(statuses, run.id) ?? {};
  const { busy, run: work } = useBusy();
  useEffect(() => {
    void refresh(run.id);
  }, [run.id]);
  return (
    <>
      <div className="row">
        <h3 className="caption">{t.pullRequest}</h3>
        <Link url={opened.url}>#{opened.number}</Link>
        <span className="meta grow truncate">{`${t.states[opened.state]} · ${way}`}</span>
        <IconButton icon={RefreshCw} label={t.refresh} disabled={busy} onClick={() => work(() => refresh(run.id))} />
      </div>
      {error && (
        <p className="bad verbatim" role="alert">
          {error}
        </p>
      )}
      {!status && !error && <Waiting>{common.loading}</Waiting>}
      {status?.pull_request.url === opened.url && <Feedback run={run} status={status} />}
    </>
  );
}

function Feedback({ run, status }: { run: RunSummary; status: PullRequestStatus }) {
  const [showsAll, setShowsAll] = useState(false);
  const { busy, run: work } = useBusy();
  const order = Object.keys(SYMBOLS);
  const all = status.checks.toSorted((a, b) => order.indexOf(b.state) - order.indexOf(a.state));
  const checks = showsAll ? all : all.slice(0, CHECKS_SHOWN);
  const comments = showsAll ? status.comments : status.comments.slice(-COMMENTS_SHOWN);
  const hidden = all.length + status.comments.length - checks.length - comments.length;

  function sender(id: string) {
    if (run.review.pull_request?.sent.includes(id)) return <span className="meta">{t.sent}</span>;
    const send = () => attempt(pullRequestsCommand("SendBack", { run: run.id, ids: [id] }));
    return (
      <Button variant="chip" disabled={busy} onClick={() => work(async () => (await send()) || refresh(run.id))}>
        {t.send}
      </Button>
    );
  }
  return (
    <>
      <ul className="stack">
        {all.length === 0 && <li className="dim">{status.pull_request.ci ? t.ci.pending : t.noChecks}</li>}
        {checks.map(({ id, name, state, url }) => (
          <li key={id} className="row">
            <StatusSymbol kind={SYMBOLS[state]} />
            <span className="grow truncate">{name}</span>
            {url && <Link url={url}>{t.details}</Link>}
            {state === "failed" && sender(id)}
          </li>
        ))}
        {comments.map(({ id, author, place, text }) => (
          <li key={id} className="pull-requests-comment">
            <div className="row">
              <b>{author}</b>
              <span className="meta mono grow truncate">{place}</span>
              {sender(id)}
            </div>
            {/* As plain text, so that nothing which the agent would read is hidden. */}
            <p className="verbatim">{text}</p>
          </li>
        ))}
      </ul>
      {hidden > 0 && (
        <Button variant="chip" onClick={() => setShowsAll(true)}>
          {t.showAll(hidden)}
        </Button>
      )}
    </>
  );
}
