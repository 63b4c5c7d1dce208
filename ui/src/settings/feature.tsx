import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { t } from "./strings";

const View = lazy(() => import("./SettingsScreen"));

export default {
  screens: [{ id: "settings", label: t.settings, section: "bottom", order: 90, View }],
} satisfies Feature;
