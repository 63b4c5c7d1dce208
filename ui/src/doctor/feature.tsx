import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { t } from "./strings";

const View = lazy(() => import("./DoctorScreen"));

export default {
  screens: [{ id: "doctor", label: t.doctor, section: "bottom", order: 80, View }],
} satisfies Feature;
