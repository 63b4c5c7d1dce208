import { createElement, type ReactNode, useState } from "react";
import { Button } from "../controls/Button";
import { Chip } from "../controls/Chip";
import { Pending } from "../controls/Placeholder";
import { OUTCOME_SYMBOLS, StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import { auditCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { AttemptStep, RunId, Update } from "../protocol";
import { FileList } from "../review/FileList";
import { ActivityText } from "../runs/ActivityText";
import { AgentName } from "../runs/AgentName";
import { allTokens } from "../runs/BudgetDialog";
import { useNow } from "../state/clock";
import { showScreen } from "../state/route";
import { awaitsReview, isFinished, isWorking, useRun } from "../state/runs";
import { formatCost, readClock, shortModel } from "../text/format";
import { formatLength } from "../timeline/scale";
import { ReportView } from "../transcript/ReportView";
import { t } from "./strings";

const FIRST_STEPS = 50;
const SHOWN_EVENTS = ["replied", "tool_finished", "reported", "notice", "review"];

/** One column of a comparison. Its five parts line up with those of the other. */
export function Side({ id, title }: { id: RunId; title: string }) {
  const run = useRun(id);
  const isNews = (update: Update) =>
    update.type === "event" && update.event.run === id && SHOWN_EVENTS.includes(update.event.body.type);
  const attempt = useQuery(id, () => auditCommand("Attempt", { run: id }), isNews);
  const now = useNow(run !== undefined && isWorking(run));
  if (!run) return null;
  if (!attempt.data) return <Pending {...attempt} />;
  const { report, files, steps, warnings } = attempt.data;
  return (
    <section className="rerun-side card" aria-label={title}>
      <header className="stack">
        <div className="row wrap">
          <StatusSymbol kind={symbolOf(run)} />
          <h2>{title}</h2>
          <AgentName run={run} />
          <Chip title={run.model}>{shortModel(run.model)}</Chip>
          <span className="grow" />
          {awaitsReview(run) && isFinished(run) && (
            <Button variant="chip" onClick={() => showScreen("inbox", id)}>
              {t.review}
            </Button>
          )}
        </div>
        {run.status !== "completed" && <ActivityText run={run} className="meta truncate" />}
        {[...new Set(warnings)].map((warning) => (
          <p key={warning} className="ask verbatim">
            {warning}
          </p>
        ))}
      </header>
      <div className="rerun-figures row wrap">
        <Part title={t.time}>{formatLength(readClock(run.tree_time, now))}</Part>
        <Part title={t.cost}>
          {formatCost(run.total)} · {t.tokens(allTokens(run.total.usage))}
        </Part>
      </div>
      {report ? <ReportView report={{ ...report, files_changed: [] }} isOutput={false} /> : <p>{t.noReport}</p>}
      <Part title={t.stepCount(steps.length)}>
        <Steps steps={steps} isRunning={isWorking(run)} />
      </Part>
      <Part title={t.changes}>{files.length > 0 ? <FileList files={files} /> : t.noChanges}</Part>
    </section>
  );
}

function Part({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div>
      <h3 className="caption">{title}</h3>
      {children}
    </div>
  );
}

function Steps({ steps, isRunning }: { steps: AttemptStep[]; isRunning: boolean }) {
  const [shown, setShown] = useState(FIRST_STEPS);
  const line = ({ tool, subject, outcome }: AttemptStep) => (
    <li className="row">
      <StatusSymbol kind={outcome ? OUTCOME_SYMBOLS[outcome] : isRunning ? "running" : "paused"} />
      <b>{tool}</b>
      <code className="dim truncate" title={subject}>
        {subject}
      </code>
    </li>
  );
  return (
    <>
      {createElement("ol", { className: "rerun-steps" }, ...steps.slice(0, shown).map(line))}
      {steps.length > shown && (
        <Button variant="chip" onClick={() => setShown(shown * 4)}>
          {t.showSteps}
        </Button>
      )}
    </>
  );
}
