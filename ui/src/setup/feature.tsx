import { lazy } from "react";
import type { Feature } from "../app/feature";
import { Overlay } from "./Overlay";
import { ProjectSwitcher } from "./ProjectSwitcher";
import { t } from "./strings";
import "./setup.css";

const View = lazy(() => import("./SettingsScreen"));

export default {
  screens: [{ id: "settings", label: t.settings, place: "bottom", order: 90, View }],
  ProjectSwitcher,
  Overlay,
} satisfies Feature;
