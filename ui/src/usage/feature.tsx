import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { t } from "./strings";

const View = lazy(() => import("./UsageScreen"));

export default {
  screens: [{ id: "usage", label: t.usage, section: "bottom", order: 70, View }],
} satisfies Feature;
