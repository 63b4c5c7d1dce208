import { agentsCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { TrackRecord } from "../protocol";
import { useProject } from "../state/project";
import { isFinished } from "../state/runs";
import { formatCount, formatDuration, formatUsd } from "../text/format";
import { t } from "./strings";

export function TrackRecordView({ agent }: { agent: string }) {
  const project = useProject().path;
  const { data, error } = useQuery(
    agent,
    () => agentsCommand("TrackRecord", { project, agent }),
    (update) =>
      update.type === "session_deleted" ||
      (update.type === "run" && update.run.agent === agent && isFinished(update.run)),
  );
  return (
    <section aria-label={t.record}>
      <h2 className="caption">{t.record}</h2>
      {error && <p className="bad verbatim">{error}</p>}
      {data && (data.runs === 0 ? <p className="dim">{t.neverRun}</p> : <Figures record={data} />)}
    </section>
  );
}

function Figures({ record }: { record: TrackRecord }) {
  const figures = [
    [formatCount(record.runs), t.runs(record.runs)],
    [formatCount(record.completed), t.completed],
    [record.median_usd === null ? "–" : formatUsd(record.median_usd), t.median],
  ];
  return (
    <>
      <div className="row">
        {figures.map(([value, label]) => (
          <div key={label} className="agents-figure card grow">
            <b>{value}</b> <span className="meta">{label}</span>
          </div>
        ))}
      </div>
      <div className="agents-facts">
        {record.median_time !== null && <p>{t.medianTime(formatDuration(record.median_time))}</p>}
        {record.failed + record.cancelled > 0 && <p>{t.unfinished(record.failed, record.cancelled)}</p>}
        {record.offered > 0 && <p>{t.accepted(record.accepted, record.offered)}</p>}
      </div>
    </>
  );
}
