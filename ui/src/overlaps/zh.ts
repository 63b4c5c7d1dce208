import type { Strings } from "./strings";

export const zh: Strings = {
  sameLines: (task, files, more) =>
    `“${task}”也改动了 ${files.join("、")}${more > 0 ? ` 及另外 ${more} 个文件` : " "}中的相同行。`,
  versus: (file, task) => `${file} 与“${task}”重叠`,
  consequence: "后接受的那一个会产生冲突。",
  showOther: "查看该任务",
};
