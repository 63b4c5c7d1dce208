import { catalogue } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  tasks: "Background tasks",
  heading: (running: number) => (running > 0 ? `Background · ${running} running` : "Background"),
  pools: (agents: string, shells: string) => `agents ${agents} · shells ${shells}`,
  workflows: (count: string) => ` · workflows ${count}`,
  dismiss: "Dismiss",
  resume: "Resume",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
