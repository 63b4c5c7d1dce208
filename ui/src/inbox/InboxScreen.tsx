import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { DiffStat } from "../controls/DiffStat";
import { isTyping } from "../controls/keys";
import { PickList } from "../controls/PickList";
import { Placeholder } from "../controls/Placeholder";
import { StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import { OverlapMark } from "../overlaps/Overlaps";
import type { Ask, RunId, RunSummary } from "../protocol";
import { PullRequestMark } from "../pullRequests/PullRequestMark";
import { pressShortcut } from "../requests/RequestCard";
import { t as requestWords } from "../requests/strings";
import { attention, nameOf, runsOf, useRun } from "../state/runs";
import { useSession } from "../state/sessions";
import { Cell, useCell } from "../state/store";
import { translateReason } from "../text/engine";
import { firstLine, formatAge, relativePath } from "../text/format";
import { InboxDetail } from "./InboxDetail";
import { type InboxItem, inboxItems } from "./items";
import { t } from "./strings";
import "./inbox.css";

/** The results that were opened since the window started. */
const opened = new Cell<RunId[]>([]);

/** `item` is the id of a run whose result to show. */
export default function InboxScreen({ item: wanted }: { item?: string }) {
  const [seen, setSeen] = useState<RunId[]>(wanted ? [wanted] : []);
  const items = inboxItems(useCell(attention), runsOf(seen), runsOf(useCell(opened)));
  const [chosen, setChosen] = useState(wanted ?? items[0]?.key);
  // Showing a result marks it as read, so only a request is ever selected unasked.
  const current = items.find(({ key }) => key === chosen) ?? items.find(({ request }) => request);
  const screen = useRef<HTMLDivElement>(null);
  const focusList = () => screen.current?.querySelector<HTMLElement>(".pick-list")?.focus();
  useEffect(focusList, []);

  const result = current && !current.request ? current.run : undefined;
  useEffect(() => {
    if (!result || opened.get().includes(result)) return;
    setSeen((before) => [...before, result]);
    opened.set([...opened.get(), result]);
  }, [result]);

  function handleListKey(event: KeyboardEvent) {
    const step = event.ctrlKey || event.metaKey || isTyping(event) ? undefined : { j: 1, k: -1 }[event.key];
    if (step === undefined) return pressShortcut(event, screen.current);
    const next = items[(current ? items.indexOf(current) : -1) + step];
    if (next) setChosen(next.key);
  }

  return (
    <div ref={screen} className="inbox grow">
      <div className="inbox-list column">
        <header className="bar">
          <h1 className="grow">{t.inbox}</h1>
          {items.length > 1 && <span className="meta">{t.keys}</span>}
        </header>
        <PickList
          label={t.inbox}
          className="grow"
          items={items}
          itemHeight={53}
          selected={current?.key}
          onSelect={({ key }) => setChosen(key)}
          onKeyDown={handleListKey}
        >
          {(item) => <Entry item={item} />}
        </PickList>
      </div>
      {current ? (
        <InboxDetail key={current.key} item={current} onAnswered={focusList} />
      ) : (
        <Placeholder title={items.length > 0 ? t.choose : t.empty}>{t.emptyHelp}</Placeholder>
      )}
    </div>
  );
}

function AskText({ ask, folder }: { ask: Ask; folder: string }) {
  if (ask.type === "plan") return t.plan;
  if (ask.type === "questions") return ask.questions[0]?.question;
  return (
    <>
      {requestWords.action(ask.tool)} <code>{firstLine(relativePath(ask.subject, folder))}</code>
    </>
  );
}

function ResultStatus({ run }: { run: RunSummary }) {
  const { offer } = run.review;
  if (!offer || offer.stage.type === "unchanged")
    return <span className="meta">{formatAge(run.finished_at ?? run.created_at)}</span>;
  if (offer.stage.type === "awaiting") return <DiffStat added={offer.added} removed={offer.removed} />;
  if (offer.stage.type === "branched" && run.review.pull_request?.opened) return <PullRequestMark run={run} />;
  return <span className="meta">{offer.partly_accepted ? t.partlyAccepted : t.stages[offer.stage.type]}</span>;
}

function Entry({ item: { run: id, request } }: { item: InboxItem }) {
  const run = useRun(id);
  const folder = useSession(run?.session)?.project ?? "";
  if (!run) return null;
  return (
    <div className="item inbox-entry" data-read={!request && !run.in_inbox}>
      <div className="row">
        <StatusSymbol kind={symbolOf(run)} />
        <b className="grow truncate">{nameOf(run)}</b>
        <OverlapMark run={run} />
        {request ? <span className="meta">{formatAge(request.at)}</span> : <ResultStatus run={run} />}
      </div>
      <div className="dim truncate">
        {request ? (
          <AskText ask={request.ask} folder={folder} />
        ) : (
          (run.status === "failed" && translateReason(run.reason)) || run.description
        )}
      </div>
    </div>
  );
}
