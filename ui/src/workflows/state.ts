import { useEffect } from "react";
import type { MenuItem } from "../controls/Menu";
import { useWindowFocus } from "../controls/useWindowFocus";
import { workflowsCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { SessionSummary } from "../protocol";
import { useProject } from "../state/project";
import { Cell } from "../state/store";
import { t } from "./strings";

const rereads = new Cell(0);

/** Nothing watches the scripts' folders, so this is called when they may have changed. */
export const rereadWorkflows = () => rereads.set(rereads.get() + 1);

export function useWorkflows() {
  const project = useProject().path;
  const query = useQuery(
    project,
    () => workflowsCommand("List", { project }),
    ({ type }) => type === "setup_changed",
  );
  useWindowFocus(query.reload);
  useEffect(() => rereads.subscribe(query.reload), [query.reload]);
  return query;
}

/** The session whose script is being looked over before it is written. */
export const saving = new Cell<SessionSummary | undefined>(undefined);

export const saveItem = (session: SessionSummary): MenuItem => ({
  label: t.saveAs,
  detail: t.saveAsHelp,
  onSelect: () => saving.set(session),
});
