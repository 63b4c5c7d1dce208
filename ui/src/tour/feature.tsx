import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { project } from "../state/project";
import { useCell } from "../state/store";
import { language } from "../text/language";
import "./tour.css";

const Guide = lazy(() => import("./Guide"));

function Overlay() {
  const open = useCell(project);
  return open?.tour_task && <Guide path={open.path} task={open.tour_task[language]} />;
}

export default { Overlay } satisfies Feature;
