import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../ui/src/protocol";
import { type AppWindow, type Banyan, call, type Folder, type Locator, type ScriptedModel } from "../support";

export const KEY = "dummy-typed-key-0123456789";
export const TRIAL = "Call confirm_connection";
export const CONFIRM = call("confirm_connection", { word: "banyan" });

/** A machine on which no provider is set up. */
export function withoutProviders(banyan: Banyan) {
  for (const name of Object.keys(banyan.env)) {
    if (/^(ANTHROPIC|OPENAI)_/.test(name)) delete banyan.env[name];
  }
}

export function offer(model: ScriptedModel, ...models: object[]) {
  model.routes.set("/v1/models", () => ({ data: models }));
}

export function saved(banyan: Banyan): Partial<Settings> {
  return banyan.data.has("settings.json") ? JSON.parse(banyan.data.read("settings.json")) : {};
}

/** The engine writes the file first, so a test that goes on to use a setting waits for this. */
export const inForce = (window: AppWindow) =>
  window.execute<Settings>({ area: "setup", command: { type: "Settings" } });

export const dialog = (window: AppWindow) => window.css("dialog.dialog");
export const field = (within: Locator, label: string) =>
  within
    .css("label")
    .having(new RegExp(`^${label}`, "i"))
    .css("input");
export const list = (window: AppWindow, label: string) =>
  window
    .css("label")
    .having(new RegExp(`^${label}`))
    .css("select");
export const pick = (window: AppWindow, label: string, option: string) => list(window, label).select(option);

export async function openSettings(window: AppWindow, tab: string) {
  await window.button("Settings").click();
  await window.role("tab", tab).click();
}

export function filesHolding(folder: Folder, text: string): string[] {
  return readdirSync(folder.root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text))
    .map(({ name }) => name);
}
