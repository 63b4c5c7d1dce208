import { counted } from "../text/catalogue";
import type { Strings } from "./strings";

export const zh: Strings = {
  search: "搜索",
  searchHint: "搜索所有会话，或输入命令",
  results: "结果",
  commands: "命令",
  screens: "前往",
  sessions: "会话",
  recent: "最近的会话",
  hits: "对话内容",
  searching: "正在搜索…",
  nothingFound: "没有找到结果。",
  hasMore: "还有更多结果，可添加关键词缩小范围。",
  keys: "↑ ↓ 选择 · Enter 打开 · 加引号搜索短语",
  indexing: (events) => `正在建立索引，还剩约 ${counted(events, "个事件")}…`,
  source: (type, agent) =>
    ({
      title: "",
      message: `发给 ${agent}`,
      reply: agent,
      thinking: `${agent}，思考`,
      call: `${agent}，工具`,
      output: agent,
    })[type],
  rewound: "已回退",
  wasRewound: "这部分已被回退，因此对话在它之前的位置打开。",
  newSession: "新会话",
  openFolder: "打开文件夹…",
};
