import { expect, test, vi } from "vitest";
import type { Settings, SetupCommand } from "../protocol";
import { changeSettings, loadSettings, settings } from "./settings";

const invoke = vi.hoisted(() => vi.fn());
vi.mock("@tauri-apps/api/core", () => ({ invoke }));

test("quick changes are all saved, and none is shown undone on the way", async () => {
  let stored: Partial<Settings> = { theme: "light", editor: "" };
  invoke.mockImplementation(async (_, { command: { command } }: { command: { command: SetupCommand } }) => {
    if (command.type === "SaveSettings") stored = command.settings;
    return structuredClone(stored);
  });
  await loadSettings();

  const saves = [
    changeSettings((draft) => Object.assign(draft, { theme: "dark" })),
    changeSettings((draft) => Object.assign(draft, { editor: "zed" })),
  ];
  const shown = new Set<string>();
  settings.subscribe(() => shown.add(JSON.stringify(settings.get())));
  await Promise.all([...saves, loadSettings()]);
  expect(stored).toEqual({ theme: "dark", editor: "zed" });
  expect([...shown]).toEqual([JSON.stringify(stored)]);
});
