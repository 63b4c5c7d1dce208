import type { MenuItem } from "../controls/Menu";
import { area } from "../engine/client";
import type { SessionSummary, WorkflowsReplies } from "../protocol";
import { Cell } from "../state/store";
import { t } from "./strings";

export const workflowsCommand = area<"workflows", WorkflowsReplies>("workflows");

/** The session whose script is being looked over before it is written. */
export const saving = new Cell<SessionSummary | undefined>(undefined);

export const saveItem = (session: SessionSummary): MenuItem => ({
  label: t.saveAs,
  detail: t.saveAsHelp,
  onSelect: () => saving.set(session),
});
