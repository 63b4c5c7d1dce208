import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { isInUse, useAgentList } from "./client";
import { t } from "./strings";

function Badge() {
  return <span className="meta">{useAgentList().data?.entries.filter(isInUse).length}</span>;
}

export default {
  screens: [
    { id: "agents", label: t.agents, section: "top", order: 20, Badge, View: lazy(() => import("./AgentsScreen")) },
  ],
} satisfies Feature;
