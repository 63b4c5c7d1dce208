import { lazy } from "react";
import { Button } from "../controls/Button";
import { StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import type { Feature, SessionTabProps } from "../registry/feature";
import { openRun } from "../runs/actions";
import { CheckMark } from "../runs/CheckMark";
import { awaitsReview, isWorking, nameOf, runsOf, sessionRuns, useRun } from "../state/runs";
import { useEntry } from "../state/store";
import { groupNear } from "./groups";
import { t } from "./strings";

/** Attempts that the user started have no place in the lead's conversation. */
function SessionFoot({ session, run, tab }: SessionTabProps & { tab: string }) {
  const all = runsOf(useEntry(sessionRuns, session.id));
  const group = useRun(all.findLast(({ kind, call }) => kind === "attempts" && call === null)?.id);
  const isOpen = all.some((other) => other.parent === group?.id && (isWorking(other) || awaitsReview(other)));
  if (!group || !isOpen || run.id !== session.lead || tab === "attempts") return null;
  return (
    <div className="card padded row">
      <StatusSymbol kind={symbolOf(group)} />
      <b>{nameOf(group)}</b>
      <span className="dim grow truncate">{group.description}</span>
      <CheckMark run={group} />
      <Button onClick={() => openRun(group)}>{t.compare}</Button>
    </div>
  );
}

/** A lead that has never worked has no conversation to show. */
const isDefault = ({ run }: SessionTabProps) =>
  run.kind === "attempts" || (run.kind === "lead" && run.context_tokens === 0 && !isWorking(run) && !!groupNear(run));

export default {
  sessionTabs: [
    {
      id: "attempts",
      label: t.attempts,
      order: 10,
      isOffered: ({ run }) => groupNear(run) !== undefined,
      isDefault,
      View: lazy(() => import("./AttemptsTab")),
    },
  ],
  SessionFoot,
} satisfies Feature;
