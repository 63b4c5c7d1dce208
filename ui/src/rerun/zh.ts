import { counted } from "../text/catalogue";
import type { Strings } from "./strings";

export const zh: Strings = {
  rerun: "重跑",
  compare: "对比",
  agent: "智能体",
  model: "模型",
  sameModel: (model) => `不变（${model}）`,
  ownModel: "智能体自己的模型",
  start: "再运行一次",
  none: "换个模型或智能体试试这项任务",
  help: "它会收到相同的提示词，在一个副本中从当初的文件开始工作。主智能体不会得知。",
  limits: "文件根据智能体更改的快照还原。你在那之后所做的编辑和删除可能仍会保留。",
  reruns: "重跑记录",
  numbered: (number) => `第 ${number} 次重跑`,
  original: "原始运行",
  comparison: "对比",
  time: "耗时",
  cost: "费用",
  tokens: (count) => counted(count, "token"),
  noReport: "还没有报告。",
  stepCount: (count) => counted(count, "次工具调用"),
  changes: "更改",
  noChanges: "没有更改。",
  showSteps: "显示更多步骤",
  review: "审查",
};
