import { useEffect } from "react";
import { Button } from "../controls/Button";
import { Chip } from "../controls/Chip";
import { useBusy } from "../controls/useBusy";
import type { RunSummary } from "../protocol";
import { route, showScreen } from "../state/route";
import { awaitsReview, isWorking, runsOf, sessionRuns } from "../state/runs";
import { loadSession, sessionList } from "../state/sessions";
import { useCell, useEntry } from "../state/store";
import { attempt } from "../state/toasts";
import { endTour, sendTask } from "./actions";
import { t } from "./strings";

type Step = keyof typeof t.steps;

/** The step follows from what the agents are doing, so the guide is right whatever the user clicks. */
function stepOf(runs: RunSummary[]): Step {
  const background = runs.filter((run) => run.background);
  if (runs.some((run) => run.requests.length > 0)) return "approval";
  if (background.some(isWorking)) return "tray";
  if (runs.some(awaitsReview)) return "review";
  if (background.length > 0) return "done";
  return runs.some(isWorking) ? "tree" : "task";
}

export default function Guide({ path, task }: { path: string; task: string }) {
  const session = useCell(sessionList)[0]?.id;
  const step = stepOf(runsOf(useEntry(sessionRuns, session)));
  const shown = useCell(route);
  const { busy, run } = useBusy();
  useEffect(() => {
    if (session) void attempt(loadSession(session));
  }, [session]);

  const isInInbox = shown.type === "screen" && shown.screen === "inbox";
  return (
    <aside className="tour-guide row" aria-label={t.tour}>
      <Chip tone="ask">{t.label}</Chip>
      <div className="grow" aria-live="polite">
        <b>{t.steps[step].title}</b>
        <p className="dim">{t.steps[step].text}</p>
      </div>
      {step === "task" && (
        <Button variant="primary" disabled={busy} onClick={() => run(() => attempt(sendTask(path, task)))}>
          {t.sendTask}
        </Button>
      )}
      {step === "review" && !isInInbox && (
        <Button variant="primary" onClick={() => showScreen("inbox")}>
          {t.openInbox}
        </Button>
      )}
      <Button variant={step === "done" ? "primary" : undefined} onClick={() => attempt(endTour())}>
        {t.end}
      </Button>
    </aside>
  );
}
