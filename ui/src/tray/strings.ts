import { catalogue } from "../text/catalogue";

export const t = catalogue({
  tasks: "Background tasks",
  heading: (running: number) => (running > 0 ? `Background · ${running} running` : "Background"),
  pools: (agents: string, shells: string) => `agents ${agents} · shells ${shells}`,
  workflows: (count: string) => ` · workflows ${count}`,
  dismiss: "Dismiss",
  resume: "Resume",
});
