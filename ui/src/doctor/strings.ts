import type { CheckupTopic } from "../protocol";
import { catalogue } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  doctor: "Doctor",
  checkAgain: "Check again",
  reviewTrust: "Review trust",
  openSettings: "Open settings",
  topics: {
    models: "Models",
    sandbox: "Sandbox",
    git: "Git",
    storage: "Stored data",
    trust: "Trust",
    settings: "Settings, hooks and MCP servers",
    definitions: "Agents, skills and plugins",
    instructions: "Instructions",
    unsupported: "Not supported",
  } satisfies Record<CheckupTopic, string>,
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
