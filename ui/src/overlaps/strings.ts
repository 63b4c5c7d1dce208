import { catalogue } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  sameLines: (task: string, files: string[], more: number) =>
    `“${task}” changes the same lines in ${files.join(", ")}${more > 0 ? ` and ${more} more` : ""}.`,
  versus: (file: string, task: string) => `${file} vs. ${task}`,
  consequence: "The one that you accept second will conflict.",
  showOther: "Show that task",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
