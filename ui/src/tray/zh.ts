import type { Strings } from "./strings";

export const zh: Strings = {
  tasks: "后台任务",
  heading: (running) => (running > 0 ? `后台 · ${running} 项运行中` : "后台"),
  pools: (agents, shells) => `智能体 ${agents} · shell ${shells}`,
  workflows: (count) => ` · 工作流 ${count}`,
  dismiss: "忽略",
  resume: "恢复",
};
