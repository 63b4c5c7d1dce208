import { counted } from "../text/catalogue";
import type { Strings } from "./strings";

export const zh: Strings = {
  indexing: (events) => `正在建立索引，还剩约 ${counted(events, "个事件")}…`,
  usage: "用量",
  period: "时间范围",
  lastDays: (days) => `最近 ${days} 天`,
  scope: "项目",
  scopes: { all: "所有项目", project: "此项目" },
  groupBy: "分组方式",
  groups: { models: "按模型", agents: "按智能体" },
  measure: "指标",
  measures: { cost: "费用", tokens: "Token" },
  columns: { models: "模型", agents: "智能体" },
  requests: "请求数",
  input: "输入",
  cached: "缓存命中",
  output: "输出",
  perDay: (measure) => `${measure}（按天）`,
  atLeast: (usd) => `至少 ${usd}`,
  unpriced: (requests) => `有 ${counted(requests, "次请求")}价格未知，只能按 token 显示。`,
  setPrices: "设置价格",
  noUsageHelp: "费用和 token 用量会按日期、模型和智能体显示在这里。",
  noUsage: "这段时间没有请求",
};
