import { useState } from "react";
import { Button } from "../controls/Button";
import { StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import { sessionCommand } from "../engine/client";
import type { RunSummary, SessionSummary } from "../protocol";
import { ActivityText } from "../runs/ActivityText";
import { retryRun } from "../runs/actions";
import { BudgetDialog } from "../runs/BudgetDialog";
import { t as runWords } from "../runs/strings";
import { attempt } from "../state/toasts";
import { stopEverything } from "./SessionMenu";
import { t } from "./strings";

/** Above the composer: why the work stands still, and the click that gets it going. */
export function StoppedBar({ session, run }: { session: SessionSummary; run: RunSummary }) {
  const [budgeting, setBudgeting] = useState(false);
  if (session.state === "interrupted") {
    return (
      <div className="stopped-bar card row" role="status">
        <StatusSymbol kind="paused" />
        <span className="grow">{t.interrupted}</span>
        <Button onClick={() => stopEverything(session)}>{t.stopEverything}</Button>
        <Button variant="primary" onClick={() => attempt(sessionCommand("Resume", { session: session.id }))}>
          {t.resume}
        </Button>
      </div>
    );
  }
  if (run.parent !== null || !run.actions.includes("retry")) return null;
  return (
    <div className="stopped-bar card row" role="status">
      <StatusSymbol kind={symbolOf(run)} />
      <ActivityText run={run} className="stopped-bar-cause grow" />
      {session.state !== "idle" && <Button onClick={() => stopEverything(session)}>{t.stopEverything}</Button>}
      {run.reason?.code === "budget" && <Button onClick={() => setBudgeting(true)}>{runWords.budget}</Button>}
      <Button onClick={() => retryRun(run)}>{runWords.retry}</Button>
      {budgeting && <BudgetDialog run={run} onClose={() => setBudgeting(false)} />}
    </div>
  );
}
