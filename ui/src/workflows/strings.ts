import { catalogue } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  workflows: "Workflows",
  note: "Scripts in .claude/workflows that delegate the same way each time",
  scopes: { project: "Project", user: "Yours", plugin: "Plugin", built_in: "Built in" },
  cannotRun: "Cannot run",
  untrusted: "This script comes from a folder that you have not trusted. Read it before you run it.",
  script: "Script",
  run: "Run",
  asJson: "Give the arguments as JSON",
  arguments: "Arguments",
  notJson: (cause: string) => `The arguments are not JSON. ${cause}`,
  open: "Open workflow",

  saveAs: "Save as workflow",
  saveAsHelp: "A script that repeats this session's delegations",
  name: "Name",
  saveFor: "Save for",
  saveScopes: { project: "This project", user: "All my projects" },
  saved: (path: string) => `Saved ${path}`,
  show: "Show",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
