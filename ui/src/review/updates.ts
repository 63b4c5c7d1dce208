import type { SessionId, Update } from "../protocol";
import { Cell } from "../state/store";

/** The session whose Changes tab shows the rewind dialog. */
export const rewinding = new Cell<SessionId | undefined>(undefined);

/** A decision about any task can change how the others would merge. */
export function concernsReview(update: Update, session: SessionId): boolean {
  if (update.type !== "event") return false;
  const { body } = update.event;
  if (body.type === "review" && body.event.type === "offered") return true;
  return update.event.session === session && (body.type === "review" || body.type === "reported");
}
