import type { RunId, SessionId } from "../protocol";
import { Cell } from "./store";

export type Route =
  | { type: "new" }
  /** Without `run` it shows the lead, and without `tab` the conversation. */
  | { type: "session"; session: SessionId; run?: RunId; tab?: string }
  /** `item` is the screen's own business: the agent to edit, say. */
  | { type: "screen"; screen: string; item?: string };

export const route = new Cell<Route>({ type: "new" });

export function showScreen(screen: string, item?: string) {
  route.set({ type: "screen", screen, item });
}
