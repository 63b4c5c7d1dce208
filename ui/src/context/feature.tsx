import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { t } from "./strings";

export default {
  sessionTabs: [{ id: "context", label: t.context, order: 90, View: lazy(() => import("./ContextTab")) }],
} satisfies Feature;
