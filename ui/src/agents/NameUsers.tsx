import { FileLink } from "../controls/FileLink";
import { agentsCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { AgentEntry } from "../protocol";
import { useProject } from "../state/project";
import { relativePath } from "../text/format";
import { changesAgents } from "./client";
import { t } from "./strings";

/** The files that a new name would leave with the old one. */
export function NameUsers({ entry: { key, id }, className }: { entry: AgentEntry; className?: string }) {
  const project = useProject().path;
  const { data: files, error } = useQuery(
    key,
    () => agentsCommand("NameUsers", { project, key }),
    (update) => changesAgents(update, project),
  );
  if (!error && !files?.length) return null;
  return (
    <div className={className} role="status">
      {error ? <p className="bad verbatim">{error}</p> : <p className="ask">{t.nameUsers(id)}</p>}
      <ul className="agents-users scroll">
        {files?.map((path) => (
          <li key={path} className="truncate">
            <FileLink path={path}>{relativePath(path, project)}</FileLink>
          </li>
        ))}
      </ul>
    </div>
  );
}
