import { workersCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import { nameOf } from "../state/runs";
import { BackendTag } from "./BackendTag";
import { t } from "./strings";

/** The agents that quitting does not stop. */
export function LeftRunning() {
  const load = () => workersCommand("Working", {});
  const left = useQuery("workers", load, ({ type }) => type === "run").data ?? [];
  if (left.length === 0) return null;
  return (
    <>
      <p>{t.leftRunning}</p>
      {left.map((run) => (
        <div key={run.id} className="row">
          <b>{nameOf(run)}</b>
          <span className="dim grow truncate">{run.description}</span>
          <BackendTag run={run} />
        </div>
      ))}
    </>
  );
}
