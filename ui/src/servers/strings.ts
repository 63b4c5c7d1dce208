import type { SearchService, ServerState } from "../protocol";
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

  search: "Web search",
  providerSearch: "Use the provider's own search",
  providerSearchHint: "Anthropic and OpenAI have one. Each search adds a cent and a short request to the run's cost.",
  searxng: "SearXNG address",
  searxngHint: "For other providers. The instance must list json under search.formats.",
  services: {
    searxng: "Without the provider's search, agents use SearXNG.",
    brave: "Without the provider's search, agents use Brave Search with the key in BRAVE_API_KEY.",
  } satisfies Record<SearchService, string>,
  noService: "No search service is set. Enter an address above, or set BRAVE_API_KEY to use Brave Search.",
  fetching: "Fetching pages",
  privateHosts: "Private hosts",
  privateHostsHint: "A name that looks public but leads into your own network is refused unless it is listed here.",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
