import type { GrantKind } from "../protocol";
import { catalogue } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  folderGone: (path: string) => `${path} is gone. You can still read and export this session.`,
  locateFolder: "Locate folder…",

  welcome: "Welcome to Banyan",
  welcomeHelp: "Open the folder that you want agents to work on. Its .claude folder is read as it is.",
  chooseFolder: "Choose a folder…",
  folderPath: "Folder path",
  folderExample: "Or type a path, such as ~/code/app",
  open: "Open",
  recent: "Recent projects",
  forget: (name: string) => `Remove ${name} from this list`,
  openFolder: "Open a folder…",
  restricted: "restricted",
  reviewTrust: "Folder trust…",
  asksAgain: "This folder's settings changed and need your trust. Until you decide, what changed is off.",
  seeGrants: "See what it asks for…",
  trustTitle: (name: string) => `Trust ${name}?`,
  trustedTitle: (name: string) => `${name} is trusted`,
  trustHelp:
    "This folder's settings ask for the following. They can run programs as you and decide where your keys are sent, " +
    "so trust it only if you trust its authors. Until then, agents can still work here and will ask before acting.",
  trustedHelp: "All that the folder asks for is in force. If it asks for more, you will be asked about that.",
  changedTitle: (name: string) => `${name} asks for more`,
  changedHelp:
    "What you trusted stays in force, and the following is off. A hook that guards calls and has changed blocks " +
    "those calls until you trust it or leave it off.",
  noGrants:
    "This folder asks for nothing, so agents can work here as it is. Trusting it also lets its workflows start " +
    "unasked, and your own MCP servers start inside it.",
  trustChanges: "Trust these too",
  leaveOff: "Leave them off",
  trust: "Trust this folder",
  keepRestricted: "Keep restricted",
  withdrawTrust: "Withdraw trust",
  grantKinds: {
    allow_rule: "Act without asking",
    directory: "Reach other folders",
    mode: "Start in this mode",
    variable: "Set variables",
    hook: "Run hooks",
    server: "Start MCP servers",
    key_helper: "Run a command for the API key",
    launch: "Start the app",
    git: "Have git run programs",
    host: "Send the folder to another machine",
  } satisfies Record<GrantKind, string>,
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
