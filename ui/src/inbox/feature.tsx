import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { attention, resultKey } from "../state/runs";
import { useCell } from "../state/store";
import { t } from "./strings";

function Badge() {
  const runs = useCell(attention);
  const results = new Set(runs.filter((run) => run.in_inbox).map(resultKey));
  const count = runs.reduce((sum, run) => sum + run.requests.length, results.size);
  return count > 0 && <span className="count">{count}</span>;
}

export default {
  screens: [
    { id: "inbox", label: t.inbox, section: "top", order: 10, Badge, View: lazy(() => import("./InboxScreen")) },
  ],
} satisfies Feature;
