import { memo, useMemo } from "react";
import { PickList } from "../controls/PickList";
import { StatusSymbol } from "../controls/StatusSymbol";
import type { SessionId, SessionSummary } from "../protocol";
import { focusComposer } from "../state/focus";
import { route } from "../state/route";
import { sessionList } from "../state/sessions";
import { useCell } from "../state/store";
import { formatTimeOfDay } from "../text/format";
import { t } from "./strings";

const DAY = 86_400_000;
const SYMBOLS = { working: "running", needs_user: "waiting", interrupted: "paused" } as const;

function withHeadings(sessions: SessionSummary[]) {
  const midnight = new Date().setHours(0, 0, 0, 0);
  function periodOf(at: number) {
    if (at >= midnight) return t.today;
    if (at >= midnight - DAY) return t.yesterday;
    return at >= midnight - 7 * DAY ? t.thisWeek : t.earlier;
  }
  let last: string | undefined;
  return sessions.map((session) => {
    const period = periodOf(session.updated_at);
    const heading = period === last ? undefined : period;
    last = period;
    return { key: session.id, heading, session, isRecent: session.updated_at >= midnight - DAY };
  });
}

export function SessionList({ selected }: { selected: SessionId | undefined }) {
  const sessions = useCell(sessionList);
  const items = useMemo(() => withHeadings(sessions), [sessions]);
  if (items.length === 0) return <div className="grow" />;
  return (
    <PickList
      label={t.sessions}
      className="grow"
      items={items}
      itemHeight={34}
      selected={selected}
      onSelect={({ key }) => route.set({ type: "session", session: key })}
      onActivate={focusComposer}
    >
      {({ session, isRecent }) => <SessionRow session={session} isRecent={isRecent} />}
    </PickList>
  );
}

/** A recent one has its time of day, which unlike an age needs no timer to stay true. */
const SessionRow = memo(({ session, isRecent }: { session: SessionSummary; isRecent: boolean }) => (
  <div className="item row dim" title={session.title}>
    <span className="grow truncate">{session.title}</span>
    {session.state === "idle" ? (
      isRecent && <span className="sidebar-time meta">{formatTimeOfDay(session.updated_at)}</span>
    ) : (
      <StatusSymbol kind={SYMBOLS[session.state]} />
    )}
  </div>
));
