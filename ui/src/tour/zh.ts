import type { Strings } from "./strings";

export const zh: Strings = {
  take: "体验导览",
  offer: "无需密钥：使用示例项目和预设的模型回复。",
  tour: "导览",
  label: "导览 · 预设回复",
  end: "结束导览",
  sendTask: "发送任务",
  openInbox: "打开收件箱",
  steps: {
    task: { title: "一个带 bug 的临时项目", text: "这里不会调用模型，回复都是预设的。工具、文件和审查则是真实的。" },
    tree: { title: "主智能体委派任务", text: "每个智能体在右侧的树中占一行。选中一个即可查看它在做什么。" },
    approval: { title: "有智能体等你批准", text: "请求会出现在对话和收件箱中。如果你允许，命令会真正运行。" },
    tray: {
      title: "两个 coder 尝试同一个修复",
      text: "它们各有一份项目副本。完成后，Banyan 会亲自运行项目的检查 sh test.sh。",
    },
    review: {
      title: "对比两个尝试",
      text: "两个都说测试通过了，但其中一个只是削弱了测试。在你接受之前，项目不会有任何改动。",
    },
    done: { title: "导览到此结束", text: "已接受的更改仍可撤销。结束导览会删除此项目及其会话。" },
  },
};
