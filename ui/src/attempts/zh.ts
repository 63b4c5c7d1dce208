import { counted } from "../text/catalogue";
import type { Strings } from "./strings";

export const zh: Strings = {
  attempts: "尝试",
  count: (count) => counted(count, "个尝试"),
  compare: "对比",
  recommended: "推荐",
  reviewersChoice: "审查者的选择",
  stages: { accepted: "已接受", discarded: "已搁置", branched: "已存为分支" },
  noChange: "没有更改文件",
  notChecked: "未检查",
  stale: "它的检查已过期",
  files: (count) => counted(count, "个文件"),
  discardAll: "全部丢弃",
  stopAll: "全部停止",
  openAttempt: "查看它的运行",
  nonePassed: "没有哪个尝试在不篡改检查的前提下通过，因此不作推荐。",
  unchecked: "这些尝试都没有经过检查，因此只按更改大小排序。",
  tie: (numbers) => `检查分不出尝试 ${numbers.join("、")} 的高下。`,
  askReviewer: "询问 code-reviewer",
  reviewing: "code-reviewer 正在比较…",
  reviewerChose: (number) => `code-reviewer 选择了尝试 ${number}。`,
  noChoice: "code-reviewer 没有作出选择。",
  openReview: "查看审查",
};
