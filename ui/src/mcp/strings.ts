import type { ServerState } from "../protocol";
import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  servers: "MCP servers",
  none: "No server is configured. Banyan reads them from .mcp.json in the project, ~/.claude.json, plugins and agents.",
  outsideProject: "This folder is not trusted, so your own servers start outside it, where they cannot run its code.",
  trust: "Trust this folder",
  reviewTrust: "Review trust…",
  states: {
    idle: "Not started",
    starting: "Starting",
    ready: "Running",
    failed: "Failed",
    untrusted: "Needs trust",
  } satisfies Record<ServerState, string>,
  onlyFor: (agent: string) => `only for ${agent}`,
  toolCount: (count: number) => plural(count, "tool"),
  start: "Start",
  restart: "Restart",
  tools: "Tools",
  log: "Log",
  details: (server: string) => `Details of ${server}`,
  noTools: "It offers no tools.",
  notRunning: "Its tools are listed while it runs.",
  emptyLog: "Nothing yet.",
  onlyReads: "reads only",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
