import { counted } from "../text/catalogue";
import type { Strings } from "./strings";

export const zh: Strings = {
  servers: "MCP 服务器",
  none: "尚未配置服务器。Banyan 会从项目的 .mcp.json、~/.claude.json、插件和智能体中读取。",
  outsideProject: "此文件夹未受信任，因此你自己的服务器会在它之外启动，以免运行其中的代码。",
  trust: "信任此文件夹",
  reviewTrust: "查看信任设置…",
  states: { idle: "未启动", starting: "启动中", ready: "运行中", failed: "失败", untrusted: "需要信任" },
  onlyFor: (agent) => `仅供 ${agent} 使用`,
  toolCount: (count) => counted(count, "个工具"),
  start: "启动",
  restart: "重启",
  tools: "工具",
  log: "日志",
  details: (server) => `${server} 的详情`,
  noTools: "它没有提供工具。",
  notRunning: "运行时才会列出它的工具。",
  emptyLog: "暂无内容。",
  onlyReads: "只读",
};
