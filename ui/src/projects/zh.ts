import type { Strings } from "./strings";

export const zh: Strings = {
  folderGone: (path) => `${path} 已不存在。你仍然可以阅读和导出这个会话。`,
  locateFolder: "定位文件夹…",

  welcome: "欢迎使用 Banyan",
  welcomeHelp: "打开你想让智能体处理的文件夹。其中的 .claude 文件夹可以直接使用。",
  chooseFolder: "选择文件夹…",
  folderPath: "文件夹路径",
  folderExample: "或输入路径，例如 ~/code/app",
  open: "打开",
  recent: "最近的项目",
  forget: (name) => `从列表中移除 ${name}`,
  openFolder: "打开文件夹…",
  restricted: "受限",
  reviewTrust: "文件夹信任…",
  asksAgain: "此文件夹的设置已更改，需要你的信任。在你决定之前，更改的部分不会生效。",
  seeGrants: "查看它的请求…",
  trustTitle: (name) => `信任 ${name} 吗？`,
  trustedTitle: (name) => `已信任 ${name}`,
  trustHelp:
    "此文件夹的设置请求以下权限。它们能以你的身份运行程序，并决定你的密钥发往何处，因此请只在信任其作者时才信任它。在此之前，智能体仍可在这里工作，但会在操作前询问你。",
  trustedHelp: "此文件夹请求的权限均已生效。如果它请求更多权限，会就新增部分询问你。",
  changedTitle: (name) => `${name} 请求更多权限`,
  changedHelp:
    "你已信任的内容继续生效，以下内容尚未生效。把关调用的钩子若有更改，会拦下这些调用，直到你信任它或让它保持关闭。",
  noGrants:
    "此文件夹没有请求任何权限，智能体可以直接在这里工作。信任它之后，它的工作流可不经询问启动，你自己的 MCP 服务器也会在其中启动。",
  trustChanges: "一并信任",
  leaveOff: "保持关闭",
  trust: "信任此文件夹",
  keepRestricted: "保持受限",
  withdrawTrust: "取消信任",
  grantKinds: {
    allow_rule: "不经询问直接操作",
    directory: "访问其他文件夹",
    mode: "以此模式启动",
    variable: "设置环境变量",
    hook: "运行钩子",
    server: "启动 MCP 服务器",
    key_helper: "运行命令获取 API 密钥",
    launch: "启动应用",
    git: "让 git 运行程序",
    host: "把文件夹发送到另一台机器",
  },
};
