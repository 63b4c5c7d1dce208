import { setupCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { Settings } from "../protocol";
import { project } from "./project";
import { Cell, useCell } from "./store";
import { attempt } from "./toasts";

export const settings = new Cell<Settings | null>(null);

export async function loadSettings() {
  settings.set(await setupCommand("Settings", {}));
}

/** Loads again when the settings or the open project change. */
export function useSetupQuery<T>(name: string, load: () => Promise<T>) {
  return useQuery(`${name} ${useCell(project)?.path}`, load, ({ type }) => type === "setup_changed");
}

let lastChange = Promise.resolve(true);

/** Changes are saved one after another, each on top of what the engine has then. A refusal is shown. */
export function changeSettings(edit: (draft: Settings) => void): Promise<boolean> {
  async function save() {
    const draft = await setupCommand("Settings", {});
    edit(draft);
    await setupCommand("SaveSettings", { settings: draft }).finally(loadSettings);
  }
  const shown = structuredClone(settings.get());
  if (shown) edit(shown);
  settings.set(shown);
  lastChange = lastChange.then(() => attempt(save()));
  return lastChange;
}
