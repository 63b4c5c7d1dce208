import type { Strings } from "./strings";

export const zh: Strings = {
  workflows: "工作流",
  note: ".claude/workflows 中的脚本，每次都以相同的方式委派任务",
  scopes: { project: "项目", user: "用户", plugin: "插件", built_in: "内置" },
  cannotRun: "无法运行",
  untrusted: "此脚本来自你尚未信任的文件夹，运行前请先阅读。",
  script: "脚本",
  run: "运行",
  asJson: "以 JSON 填写参数",
  arguments: "参数",
  notJson: (cause) => `参数不是有效的 JSON。${cause}`,
  open: "打开工作流",

  saveAs: "存为工作流",
  saveAsHelp: "生成一个重复此会话委派过程的脚本",
  name: "名称",
  saveFor: "保存到",
  saveScopes: { project: "此项目", user: "我的所有项目" },
  saved: (path) => `已保存 ${path}`,
  show: "查看",
};
