import { agentsCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { AgentEntry, Update } from "../protocol";
import { useProject } from "../state/project";
import { showScreen } from "../state/route";

export const showAgent = (item?: string) => showScreen("agents", item);
export const changesAgents = (update: Update, project: string) =>
  update.type === "agents_changed" && update.project === project;
export const isInUse = (entry: AgentEntry) => entry.state !== "unusable" && entry.overridden_by === null;

export function useAgentList() {
  const project = useProject().path;
  return useQuery(
    project,
    () => agentsCommand("List", { project }),
    (update) => changesAgents(update, project),
  );
}
