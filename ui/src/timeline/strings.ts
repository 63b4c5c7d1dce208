import type { SpanKind } from "../protocol";
import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  timeline: "Timeline",
  lanes: "Lanes",
  kinds: {
    model: "Model",
    tool: "Tools",
    queued: "Queued",
    user: "Waiting for you",
    agents: "Waiting for agents",
  } satisfies Record<SpanKind, string>,
  timeOf: (run: string) => `Time of ${run}`,
  steps: (count: number) => plural(count, "short step"),
  millis: (count: number) => `${count}ms`,
  zoomIn: "Zoom in",
  zoomOut: "Zoom out",
  earlier: "Earlier",
  later: "Later",
  fitRun: "Fit run",
  fitAll: "Fit all",
  keys: "↑ ↓ run · ← → step · Enter opens it · + − zoom · Shift ← → move",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
