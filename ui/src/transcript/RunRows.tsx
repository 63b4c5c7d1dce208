import { Ellipsis } from "lucide-react";
import { Button } from "../controls/Button";
import { Disclosure } from "../controls/Disclosure";
import { Menu } from "../controls/Menu";
import { StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import { RequestCard } from "../requests/RequestCard";
import { ActivityText } from "../runs/ActivityText";
import { AgentName } from "../runs/AgentName";
import { openRun, retryRun, steeringActions } from "../runs/actions";
import { CheckMark } from "../runs/CheckMark";
import { Elapsed, SilentMark } from "../runs/RunFacts";
import { t as runWords } from "../runs/strings";
import { isBeingChecked } from "../state/checks";
import { nameOf, useRun } from "../state/runs";
import { translateReason } from "../text/engine";
import { NoteLine } from "./Note";
import type { RowOf } from "./rows";
import { t } from "./strings";

export function GroupHeader({ row, onToggle }: { row: RowOf<"group">; onToggle: () => void }) {
  const run = useRun(row.run);
  if (!run) return null;
  const stalled = run.activity?.type === "retrying" || run.activity?.type === "offline";
  const isChecked = isBeingChecked(run);
  return (
    <div className="group row" data-agent={run.agent}>
      <Disclosure open={row.open} onClick={onToggle}>
        <AgentName run={run} />
        <span className={`grow truncate ${run.kind === "shell" ? "mono" : ""}`}>{run.description}</span>
        {(stalled || isChecked) && <ActivityText run={run} className="meta grow truncate" />}
        <SilentMark run={run} />
        <CheckMark run={run} />
        <span className="meta">
          {run.background && `${runWords.background} · `}
          {!run.policy.is_process && run.kind !== "attempts" && `${t.tools(run.tool_calls)} · `}
          <Elapsed run={run} />
        </span>
        <StatusSymbol kind={symbolOf(run)} />
      </Disclosure>
      <Menu
        variant="quiet"
        aria-label={t.actionsFor(nameOf(run))}
        items={[{ label: runWords.openRun, onSelect: () => openRun(run) }, ...steeringActions(run)]}
      >
        <Ellipsis />
      </Menu>
    </div>
  );
}

/** The rows that draw on a run's summary rather than on its events. */
export function SummaryRow({ row }: { row: RowOf<"request" | "failure" | "activity"> }) {
  const run = useRun(row.run);
  if (!run) return null;
  if (row.type === "request") return <RequestCard run={run} request={row.request} />;
  if (row.type === "failure") return <NoteLine symbol="failed" text={translateReason(run.reason) ?? runWords.failed} />;
  // Tools, subagents and requests show their own progress. The line keeps its height, so the list does not jump.
  const shownAbove =
    !isBeingChecked(run) && ["tool", "waiting_for_tasks", "waiting_for_user"].includes(run.activity?.type ?? "tool");
  return (
    <div className="activity row" role="status">
      {!shownAbove && <StatusSymbol kind={symbolOf(run)} />}
      {!shownAbove && <ActivityText run={run} className="meta truncate" />}
      {run.actions.includes("try_now") && (
        <Button variant="chip" onClick={() => retryRun(run)}>
          {runWords.tryNow}
        </Button>
      )}
      <SilentMark run={run} />
    </div>
  );
}
