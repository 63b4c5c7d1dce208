import { useVirtualizer } from "@tanstack/react-virtual";
import { memo, useRef } from "react";
import { Button } from "../controls/Button";
import { StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import { sessionCommand } from "../engine/client";
import { OverlapMark } from "../overlaps/Overlaps";
import type { RunId } from "../protocol";
import { ActivityText } from "../runs/ActivityText";
import { markRead, openRun, stopRun } from "../runs/actions";
import { CheckMark } from "../runs/CheckMark";
import { Elapsed, SilentMark } from "../runs/RunFacts";
import { route } from "../state/route";
import { nameOf, runsOf, useRun } from "../state/runs";
import { useSession } from "../state/sessions";
import { settings } from "../state/settings";
import { useCell } from "../state/store";
import { attempt } from "../state/toasts";
import { formatStopwatch } from "../text/format";
import { common } from "../text/strings";
import { BackendTag } from "../workers/BackendTag";
import { trayLines } from "./lines";
import { t } from "./strings";

const LINE_HEIGHT = 22;

/** A limit holds for each process, and the tray lists the tasks of all of them. */
const share = (count: number, limit: number) => (count > limit ? `${count}` : `${count}/${limit}`);

export const Tray = memo(() => {
  const lines = useCell(trayLines);
  const limits = useCell(settings)?.limits;
  if (lines.length === 0) return null;
  const running = runsOf(lines).filter((run) => run.status === "in_progress");
  const count = (kind: string) => running.filter((run) => run.kind === kind).length;
  const [shells, workflows] = [count("shell"), count("workflow")];
  const agents = running.filter(({ policy }) => policy.has_history).length;
  return (
    <section className="tray" aria-label={t.tasks}>
      <div className="row">
        <h2 className="caption grow truncate">{t.heading(running.length)}</h2>
        {limits && (
          <span className="meta">
            {t.pools(share(agents, limits.background_agents), share(shells, limits.background_shells))}
            {workflows > 0 && t.workflows(share(workflows, limits.workflows))}
          </span>
        )}
      </div>
      <Lines lines={lines} />
    </section>
  );
});

function Lines({ lines }: { lines: RunId[] }) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    overscan: 2,
  });
  const visible = list.getVirtualItems();
  return (
    <div ref={scroller} className="tray-lines scroll">
      <ul style={{ height: list.getTotalSize(), paddingTop: visible[0]?.start }}>
        {visible.map(({ index }) => (
          <Line key={lines[index]} id={lines[index]} />
        ))}
      </ul>
    </div>
  );
}

const Line = memo(({ id }: { id: RunId | undefined }) => {
  const run = useRun(id);
  const session = useSession(run?.session);
  const shown = useCell(route);
  if (!run) return null;
  const elsewhere = shown.type !== "session" || shown.session !== run.session;
  return (
    <li className="row">
      <button type="button" className="row grow" title={run.description} onClick={() => openRun(run)}>
        <StatusSymbol kind={symbolOf(run)} />
        <b className="agent-name truncate">{nameOf(run)}</b>
        <ActivityText run={run} className={`dim grow truncate ${run.kind === "shell" ? "mono" : ""}`} />
        <SilentMark run={run} />
        <CheckMark run={run} />
        <BackendTag run={run} />
        <OverlapMark run={run} />
        {elsewhere && <span className="tray-session meta truncate">{session?.title}</span>}
        <span className="meta">
          <Elapsed run={run} format={formatStopwatch} />
        </span>
      </button>
      {run.actions.includes("resume") && (
        <Button variant="quiet" onClick={() => attempt(sessionCommand("Resume", { session: run.session }))}>
          {t.resume}
        </Button>
      )}
      {run.actions.includes("stop") && (
        <Button variant="quiet" onClick={() => stopRun(run)}>
          {common.stop}
        </Button>
      )}
      {run.status === "failed" && (
        <Button variant="quiet" onClick={() => markRead(run)}>
          {t.dismiss}
        </Button>
      )}
    </li>
  );
});
