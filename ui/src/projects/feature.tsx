import type { Feature } from "../registry/feature";
import { MissingFolder } from "./MissingFolder";
import { Overlay } from "./Overlay";
import { ProjectSwitcher } from "./ProjectSwitcher";
import "./projects.css";

export default { ProjectSwitcher, Overlay, SessionFoot: MissingFolder } satisfies Feature;
