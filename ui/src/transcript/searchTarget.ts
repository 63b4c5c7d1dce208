import type { SearchHit } from "../protocol";
import { Cell } from "../state/store";

export type SearchTarget = Pick<SearchHit, "run" | "seq" | "source" | "excerpt">;

/** Set until the conversation of the hit's run has found its row. */
export const searchTarget = new Cell<SearchTarget | undefined>(undefined);
