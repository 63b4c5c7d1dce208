import { setupCommand } from "../engine/client";
import { shell } from "../engine/shell";
import { useQuery } from "../engine/useQuery";
import type { ProviderSettings, Settings } from "../protocol";
import { loadSettings, openProject, project, settings } from "../state/project";
import { Cell, useCell } from "../state/store";
import { attempt } from "../state/toasts";

/** The user asked to see the folder's trust. */
export const reviewingTrust = new Cell(false);

/** Loads again when the settings or the open project change. */
export function useSetupQuery<T>(name: string, load: () => Promise<T>) {
  return useQuery(`${name} ${useCell(project)?.path}`, load, ({ type }) => type === "setup_changed");
}

export const useProviders = () => useSetupQuery("providers", () => setupCommand("Providers", {}));
export const useRecentProjects = () => useSetupQuery("recent", () => setupCommand("RecentProjects", {}));

export async function chooseProject() {
  const path = await shell.pickFolder();
  if (path !== null) await openProject(path);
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

const AS_PRESET: ProviderSettings = {
  wire: null,
  url: null,
  keychain: false,
  max_requests: null,
  models: [],
  fields: {},
  fallback: null,
  background: false,
  disconnected: false,
};

export const changeProvider = (id: string, change: Partial<ProviderSettings>) =>
  changeSettings(({ models: { providers } }) => {
    providers[id] = { ...(providers[id] ?? AS_PRESET), ...change };
  });
