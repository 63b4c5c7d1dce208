import { Chip } from "../controls/Chip";
import { Markdown } from "../controls/Markdown";
import type { BoardTask } from "../protocol";
import { t } from "./strings";

export function Board({ tasks }: { tasks: BoardTask[] }) {
  const byStatus = Map.groupBy(tasks, (task): string => task.status);
  const open = new Set(tasks.filter(({ status }) => ["pending", "in_progress"].includes(status)).map(({ id }) => id));
  return (
    <section className="stack" aria-label={t.board}>
      <h2 className="caption">{t.board}</h2>
      {tasks.length === 0 ? (
        <p className="dim">{t.noTasks}</p>
      ) : (
        <div className="team-board">
          {Object.entries(t.columns).map(([status, title]) => (
            <section key={status} className="stack scroll" aria-label={title}>
              <h3 className="meta">
                {title} · {byStatus.get(status)?.length ?? 0}
              </h3>
              {byStatus.get(status)?.map((task) => (
                <Task key={task.id} task={task} blockers={task.blocked_by.filter((id) => open.has(id))} />
              ))}
            </section>
          ))}
        </div>
      )}
    </section>
  );
}

function Task({ task, blockers }: { task: BoardTask; blockers: number[] }) {
  const line = (
    <>
      <span className="meta">#{task.id}</span> {task.subject} {task.owner !== null && <Chip>{task.owner}</Chip>}{" "}
      {blockers.length > 0 && <Chip tone="ask">{t.blockedBy(blockers)}</Chip>}
    </>
  );
  if (!task.description) return <div className="team-task card">{line}</div>;
  return (
    <details className="team-task card">
      <summary>{line}</summary>
      <Markdown text={task.description} />
    </details>
  );
}
