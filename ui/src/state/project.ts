import { setupCommand } from "../engine/client";
import { oneAtATime } from "../engine/oneAtATime";
import { shell } from "../engine/shell";
import type { ProjectInfo } from "../protocol";
import { route } from "./route";
import { Cell, useCell } from "./store";
import { attempt } from "./toasts";

/** Null until a folder is open. */
export const project = new Cell<ProjectInfo | null>(null);
/** The user asked to see the folder's trust. */
export const reviewingTrust = new Cell(false);

export async function openProject(path: string) {
  const opened = await setupCommand("OpenProject", { path });
  if (opened.path !== project.get()?.path) route.set({ type: "new" });
  project.set(opened);
}

export async function chooseProject() {
  const path = await shell.pickFolder();
  if (path !== null) await openProject(path);
}

export const refreshProject: () => Promise<void> = oneAtATime(async () => {
  const before = project.get();
  if (!before) return;
  const fresh = await setupCommand("OpenProject", { path: before.path });
  if (project.get() === before) project.set(fresh);
  // What was put there meanwhile may be older or newer than this answer.
  else void attempt(refreshProject());
});

/** For screens, tabs and everything else that is drawn only while a project is open. */
export function useProject(): ProjectInfo {
  const open = useCell(project);
  if (!open) throw new Error("No project is open.");
  return open;
}
