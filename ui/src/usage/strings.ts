import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  indexing: (events: number) => `Indexing, with about ${plural(events, "event")} to go…`,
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
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
