import { area } from "../engine/client";
import type { ServersReplies } from "../protocol";

export const serversCommand = area<"servers", ServersReplies>("servers");
