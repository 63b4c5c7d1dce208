import { sessionCommand, setupCommand } from "../engine/client";
import { openProject, project } from "../state/project";
import { route } from "../state/route";
import { showSession } from "../state/sessions";

export async function startTour() {
  const sample = await setupCommand("StartTour", {});
  route.set({ type: "new" });
  project.set(sample);
}

export async function sendTask(path: string, text: string) {
  const { id } = await sessionCommand("Start", { project: path, content: [{ type: "text", text }], options: {} });
  await showSession(id);
}

export async function endTour() {
  // The window leaves first, or it would try to load the folder again as that is deleted.
  project.set(null);
  route.set({ type: "new" });
  await setupCommand("EndTour", {});
  const [previous] = await setupCommand("RecentProjects", {});
  if (previous) await openProject(previous.path);
}
