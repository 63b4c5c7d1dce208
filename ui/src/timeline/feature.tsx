import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { t } from "./strings";

export default {
  sessionTabs: [{ id: "timeline", label: t.timeline, order: 10, View: lazy(() => import("./TimelineTab")) }],
} satisfies Feature;
