import { counted } from "../text/catalogue";
import type { Strings } from "./strings";

export const zh: Strings = {
  timeline: "时间线",
  lanes: "泳道",
  kinds: { model: "模型", tool: "工具", queued: "排队", user: "等你处理", agents: "等待智能体" },
  timeOf: (run) => `${run} 的耗时`,
  steps: (count) => counted(count, "个短步骤"),
  millis: (count) => `${count}毫秒`,
  zoomIn: "放大",
  zoomOut: "缩小",
  earlier: "更早",
  later: "更晚",
  fitRun: "聚焦此运行",
  fitAll: "显示全部",
  keys: "↑ ↓ 选运行 · ← → 选步骤 · Enter 打开 · + − 缩放 · Shift ← → 平移",
};
