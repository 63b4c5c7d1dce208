import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { attention } from "../state/runs";
import { useCell } from "../state/store";
import { t } from "./strings";

function Badge() {
  const count = useCell(attention).reduce((sum, run) => sum + run.requests.length + Number(run.in_inbox), 0);
  return count > 0 && <span className="count">{count}</span>;
}

export default {
  screens: [
    { id: "inbox", label: t.inbox, section: "top", order: 10, Badge, View: lazy(() => import("./InboxScreen")) },
  ],
} satisfies Feature;
