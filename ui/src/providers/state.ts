import { setupCommand } from "../engine/client";
import type { ProviderSettings } from "../protocol";
import { changeSettings, useSetupQuery } from "../state/settings";

export const useProviders = () => useSetupQuery("providers", () => setupCommand("Providers", {}));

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
