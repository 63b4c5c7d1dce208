import { area } from "../engine/client";
import type { WorkersReplies } from "../protocol";

export const workersCommand = area<"workers", WorkersReplies>("workers");
