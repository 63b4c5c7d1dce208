import type { Settings } from "../../ui/src/protocol";
import { type Banyan, call, type ScriptedModel } from "../support";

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
