import type { Strings } from "./strings";

export const zh: Strings = {
  inbox: "收件箱",
  keys: "J / K 切换",
  needsYou: "等你处理",
  toReview: "待审查",
  pullRequests: "拉取请求",
  done: "已处理",
  partlyAccepted: "已部分接受",
  stages: { accepted: "已接受", discarded: "已丢弃", branched: "已存为分支" },
  plan: "待批准的计划",
  empty: "没有需要你处理的事项",
  emptyHelp: "所有会话的审批、提问和后台结果都会汇集在这里。",
  choose: "请选择一项",
  openRun: "查看运行",
  report: "报告",
  inSession: (title, project) => `${title} · ${project}`,
};
