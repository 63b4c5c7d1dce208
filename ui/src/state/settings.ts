import { setupCommand } from "../engine/client";
import { oneAtATime } from "../engine/oneAtATime";
import { useQuery } from "../engine/useQuery";
import type { Settings } from "../protocol";
import { project } from "./project";
import { Cell, useCell } from "./store";
import { attempt } from "./toasts";

type Change = (draft: Settings) => void;

/** What the engine has, with the changes that it has yet to answer on top. */
export const settings = new Cell<Settings | null>(null);

let stored: Settings | null = null;
const unsaved = new Set<Change>();

function show() {
  const shown = structuredClone(stored);
  if (shown) for (const change of unsaved) change(shown);
  settings.set(shown);
}

export const loadSettings = oneAtATime(async () => {
  stored = await setupCommand("Settings", {});
  show();
});

/** Loads again when the settings or the open project change. */
export function useSetupQuery<T>(name: string, load: () => Promise<T>) {
  return useQuery(`${name} ${useCell(project)?.path}`, load, ({ type }) => type === "setup_changed");
}

let lastChange = Promise.resolve(true);

/** Changes are saved one after another, each on top of what the engine has then. A refusal is shown. */
export function changeSettings(change: Change): Promise<boolean> {
  async function save() {
    try {
      const draft = await setupCommand("Settings", {});
      change(draft);
      await setupCommand("SaveSettings", { settings: draft });
      await loadSettings();
    } finally {
      unsaved.delete(change);
      show();
    }
  }
  unsaved.add(change);
  show();
  lastChange = lastChange.then(() => attempt(save()));
  return lastChange;
}
