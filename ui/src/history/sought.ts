import type { SearchHit } from "../protocol";
import { showSession } from "../state/sessions";
import { Cell } from "../state/store";
import { notify } from "../state/toasts";
import { t } from "./strings";

export type Sought = Pick<SearchHit, "run" | "seq" | "source" | "excerpt">;

/** Set until the conversation of the hit's run has found its row. */
export const soughtHit = new Cell<Sought | undefined>(undefined);

export async function showHit(hit: SearchHit) {
  await showSession(hit.session.id, hit.run);
  if (hit.source.type !== "title") soughtHit.set(hit);
  if (hit.rewound) notify({ text: t.wasRewound });
}
