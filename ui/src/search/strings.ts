import type { HitSource } from "../protocol";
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
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
