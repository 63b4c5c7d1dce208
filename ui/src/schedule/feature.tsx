import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { t } from "./strings";
import { useJobs } from "./useJobs";

function Badge() {
  const count = useJobs().data?.length;
  return !!count && <span className="meta">{count}</span>;
}

const View = lazy(() => import("./ScheduleScreen"));

export default {
  screens: [{ id: "schedule", label: t.schedule, section: "bottom", order: 50, Badge, View }],
} satisfies Feature;
