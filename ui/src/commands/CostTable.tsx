import type { RunSummary, SessionId } from "../protocol";
import { runsOf, sessionRuns, useRun } from "../state/runs";
import { useSession } from "../state/sessions";
import { useEntry } from "../state/store";
import { formatCount, formatUsd } from "../text/format";
import { common } from "../text/strings";
import { t } from "./strings";

function CostRow({ label, runs }: { label: string; runs: RunSummary[] }) {
  const sum = (part: (own: RunSummary["own"]) => number) => runs.reduce((total, run) => total + part(run.own), 0);
  return (
    <tr>
      <th scope="row">{label}</th>
      <td>{runs.length}</td>
      <td>{formatCount(sum(({ usage }) => usage.input + usage.cache_write))}</td>
      <td>{formatCount(sum(({ usage }) => usage.cache_read))}</td>
      <td>{formatCount(sum(({ usage }) => usage.output))}</td>
      <td>{runs.some((run) => run.own.unpriced) ? common.unknownCost : formatUsd(sum(({ usd }) => usd))}</td>
    </tr>
  );
}

export function CostTable({ session }: { session: SessionId }) {
  // Whatever any run spends changes the lead's summary.
  useRun(useSession(session)?.lead);
  const runs = runsOf(useEntry(sessionRuns, session)).filter(
    ({ kind, policy }) => !policy.is_process && kind !== "checks" && kind !== "attempts",
  );
  return (
    <table className="commands-cost">
      <thead>
        <tr>
          {t.costColumns.map((column) => (
            <th key={column} className="caption" scope="col">
              {column}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {[...new Set(runs.map(({ agent }) => agent))].map((agent) => (
          <CostRow key={agent} label={agent} runs={runs.filter((run) => run.agent === agent)} />
        ))}
      </tbody>
      <tfoot>
        <CostRow label={t.total} runs={runs} />
      </tfoot>
    </table>
  );
}
