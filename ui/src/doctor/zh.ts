import type { Strings } from "./strings";

export const zh: Strings = {
  doctor: "诊断",
  checkAgain: "重新检查",
  reviewTrust: "查看信任设置",
  openSettings: "打开设置",
  topics: {
    models: "模型",
    sandbox: "沙箱",
    git: "Git",
    storage: "存储的数据",
    trust: "信任",
    settings: "设置、钩子和 MCP 服务器",
    definitions: "智能体、技能和插件",
    instructions: "指令",
    unsupported: "不支持的功能",
  },
};
