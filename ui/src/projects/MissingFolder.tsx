import { Button } from "../controls/Button";
import { StatusSymbol } from "../controls/StatusSymbol";
import { historyCommand } from "../engine/client";
import { shell } from "../engine/shell";
import { useQuery } from "../engine/useQuery";
import type { SessionSummary } from "../protocol";
import type { SessionTabProps } from "../registry/feature";
import { loadSession, showSession } from "../state/sessions";
import { attempt } from "../state/toasts";
import { t } from "./strings";

async function locate({ id, project }: SessionSummary) {
  const to = await shell.pickFolder();
  if (to === null) return;
  await historyCommand("MoveProject", { from: project, to });
  await loadSession(id);
  await showSession(id);
}

/** Above the composer of a session whose project was renamed, moved or deleted. */
export function MissingFolder({ session }: SessionTabProps) {
  const missing = useQuery(`missing ${session.project} ${session.state}`, () => historyCommand("MissingProjects", {}));
  if (!missing.data?.includes(session.project)) return null;
  return (
    <div className="stopped-bar card row" role="status">
      <StatusSymbol kind="warning" />
      <span className="grow">{t.folderGone(session.project)}</span>
      <Button onClick={() => attempt(locate(session))}>{t.locateFolder}</Button>
    </div>
  );
}
