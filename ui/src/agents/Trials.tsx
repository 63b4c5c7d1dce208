import { Button } from "../controls/Button";
import { StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import { sessionCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { RunId, SessionId } from "../protocol";
import { Elapsed } from "../runs/RunFacts";
import { isWorking, useRun } from "../state/runs";
import { loadSession, showSession } from "../state/sessions";
import { attempt } from "../state/toasts";
import { formatCost } from "../text/format";
import { common } from "../text/strings";
import { ConversationView } from "../transcript/ConversationView";
import { t } from "./strings";

export interface Trial {
  side: keyof typeof t.sides;
  session: SessionId;
  run: RunId;
}

export function Trials({ trials }: { trials: Trial[] }) {
  return (
    <div className="agents-trials grow">
      {trials.map((trial) => (
        <TrialView key={trial.run} trial={trial} />
      ))}
    </div>
  );
}

function TrialView({ trial: { side, session, run: id } }: { trial: Trial }) {
  useQuery(session, () => loadSession(session));
  const run = useRun(id);
  if (!run) return null;
  return (
    <section className="column grow" aria-label={t.sides[side]}>
      <div className="agents-notice row">
        <StatusSymbol kind={symbolOf(run)} />
        <b>{t.sides[side]}</b>
        <span className="meta grow truncate">
          <Elapsed run={run} /> · {formatCost(run.total)}
        </span>
        {isWorking(run) && (
          <Button variant="chip" onClick={() => attempt(sessionCommand("StopEverything", { session }))}>
            {common.stop}
          </Button>
        )}
        <Button variant="chip" onClick={() => attempt(showSession(session))}>
          {t.openSession}
        </Button>
      </div>
      <ConversationView session={session} run={id} />
    </section>
  );
}
