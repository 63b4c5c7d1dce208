import type { CheckupTopic, ExportFormat, HitSource } from "../protocol";
import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  search: "Search",
  searchHint: "Search all sessions, or type a command",
  results: "Results",
  commands: "Commands",
  screens: "Go to",
  sessions: "Sessions",
  recent: "Recent sessions",
  hits: "In conversations",
  searching: "Searching…",
  nothingFound: "Nothing was found.",
  hasMore: "There are more hits. Add a word to narrow them.",
  keys: "↑ ↓ to choose · Enter to open · Quotes for a phrase",
  indexing: (events: number) => `Indexing, with about ${plural(events, "event")} to go…`,
  source: (type: HitSource["type"], agent: string) =>
    ({
      title: "",
      message: `to ${agent}`,
      reply: agent,
      thinking: `${agent}, thinking`,
      call: `${agent}, tool`,
      output: agent,
    })[type],
  rewound: "rewound",
  wasRewound: "That part was rewound, so the conversation opens just before it.",
  newSession: "New session",
  openFolder: "Open a folder…",
  exportAs: { markdown: "Export as Markdown…", json: "Export as JSON…" } satisfies Record<ExportFormat, string>,
  exported: (path: string) => `Saved ${path}`,

  openInEditor: (place: string) => `Open ${place} in the editor`,
  files: "Files",
  editor: "Editor",
  editorHint: "A program, or a command with {file} and {line}. Empty finds an installed one.",

  usage: "Usage",
  period: "Period",
  lastDays: (days: number) => `Last ${days} days`,
  scope: "Projects",
  scopes: { all: "All projects", project: "This project" },
  groupBy: "Group by",
  groups: { models: "By model", agents: "By agent" },
  measure: "Measure",
  measures: { cost: "Cost", tokens: "Tokens" },
  columns: { models: "Model", agents: "Agent" },
  requests: "Requests",
  input: "Input",
  cached: "From cache",
  output: "Output",
  perDay: (measure: string) => `${measure} by day`,
  atLeast: (usd: string) => `at least ${usd}`,
  unpriced: (requests: number) => `${plural(requests, "request")} had no known price, and can only be shown in tokens.`,
  setPrices: "Set prices",
  noUsageHelp: "Cost and tokens appear here, by day, model and agent.",
  noUsage: "No requests in this period",

  folderGone: (path: string) => `${path} is gone. You can still read and export this session.`,
  locateFolder: "Locate folder…",

  doctor: "Doctor",
  checkAgain: "Check again",
  reviewTrust: "Review trust",
  openSettings: "Open settings",
  topics: {
    models: "Models",
    sandbox: "Sandbox",
    git: "Git",
    storage: "Stored data",
    trust: "Trust",
    settings: "Settings, hooks and MCP servers",
    definitions: "Agents, skills and plugins",
    instructions: "Instructions",
    unsupported: "Not supported",
  } satisfies Record<CheckupTopic, string>,
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
