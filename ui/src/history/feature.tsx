import { lazy } from "react";
import type { Feature } from "../app/feature";
import { MissingFolder } from "./MissingFolder";
import { t } from "./strings";
import "./history.css";

export default {
  screens: [
    { id: "usage", label: t.usage, place: "bottom", order: 70, View: lazy(() => import("./UsageScreen")) },
    { id: "doctor", label: t.doctor, place: "bottom", order: 80, View: lazy(() => import("./DoctorScreen")) },
  ],
  SessionFoot: MissingFolder,
} satisfies Feature;
