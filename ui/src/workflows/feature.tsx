import { lazy } from "react";
import { Button } from "../controls/Button";
import { StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import type { Feature, SessionTabProps } from "../registry/feature";
import { openRun } from "../runs/actions";
import { runsOf, sessionRuns, useRun } from "../state/runs";
import { useCell, useEntry } from "../state/store";
import { saving, useWorkflows } from "./state";
import { t } from "./strings";

const SaveDialog = lazy(() => import("./SaveDialog"));
const View = lazy(() => import("./WorkflowsScreen"));

function Badge() {
  return <span className="meta">{useWorkflows().data?.length}</span>;
}

function Overlay() {
  const session = useCell(saving);
  return session && <SaveDialog session={session} onClose={() => saving.set(undefined)} />;
}

/** A workflow that the lead did not call has no place in its conversation. */
function SessionFoot({ session, run }: SessionTabProps) {
  const all = runsOf(useEntry(sessionRuns, session.id));
  const workflow = useRun(all.findLast(({ kind, call }) => kind === "workflow" && call === null)?.id);
  if (!workflow || run.id !== session.lead) return null;
  return (
    <div className="card padded row">
      <StatusSymbol kind={symbolOf(workflow)} />
      <b className="truncate">{workflow.agent}</b>
      <span className="dim grow truncate">{workflow.description}</span>
      <Button onClick={() => openRun(workflow)}>{t.open}</Button>
    </div>
  );
}

export default {
  screens: [{ id: "workflows", label: t.workflows, section: "top", order: 30, Badge, View }],
  Overlay,
  SessionFoot,
} satisfies Feature;
