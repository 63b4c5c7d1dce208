import { area } from "../engine/client";
import type { AuditReplies } from "../protocol";

export const auditCommand = area<"audit", AuditReplies>("audit");
