import { Chip } from "../controls/Chip";
import { Pending, Placeholder } from "../controls/Placeholder";
import { reviewCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { ChangeStep, RunSummary } from "../protocol";
import { AgentName } from "../runs/AgentName";
import { useRun } from "../state/runs";
import { t } from "./strings";
import { UndoButton } from "./UndoDialog";
import { concernsReview } from "./updates";

/** The calls, accepts and undos that changed files, newest first. Each can be undone alone. */
export function Steps({ run }: { run: RunSummary }) {
  const query = useQuery(
    run.id,
    () => reviewCommand("Steps", { run: run.id }),
    (update) => concernsReview(update, run.session),
  );
  if (!query.data) return <Pending {...query} />;
  if (query.data.length === 0) return <Placeholder title={t.nothingChanged}>{t.nothingChangedHelp}</Placeholder>;
  return (
    <ul className="review-steps card" aria-label={t.steps}>
      {query.data.map((step) => (
        <Step key={step.id} step={step} />
      ))}
    </ul>
  );
}

function Step({ step: { id, run, kind, tool, subject, files, undone } }: { step: ChangeStep }) {
  const author = useRun(run);
  return (
    <li className="row">
      {author && <AgentName run={author} />}
      <b>{kind === "call" ? tool : t.stepKinds[kind]}</b>
      <code className="grow truncate dim" title={subject}>
        {subject}
      </code>
      <span className="meta" title={files.slice(0, 20).join("\n")}>
        {undone > 0 && undone < files.length ? t.filesUndone(undone, files.length) : t.files(files.length)}
      </span>
      {undone === files.length ? (
        <Chip>{t.undone}</Chip>
      ) : (
        <UndoButton variant="chip" title={t.undoStepTitle} target={{ type: "step", run, step: id }}>
          {t.undoAction}
        </UndoButton>
      )}
    </li>
  );
}
