import type { SearchHit } from "../protocol";
import { showSession } from "../state/sessions";
import { Cell } from "../state/store";
import { notify } from "../state/toasts";
import { t } from "./strings";

/** Set until the conversation of the hit's run has found its row. */
export const soughtHit = new Cell<SearchHit | undefined>(undefined);

export async function showHit(hit: SearchHit) {
  await showSession(hit.session.id, hit.run);
  if (hit.source.type !== "title") soughtHit.set(hit);
  if (hit.rewound) notify({ text: t.wasRewound });
}
