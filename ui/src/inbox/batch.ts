import { checksCommand, messageOf } from "../engine/client";
import type { AcceptedPassing, RunId } from "../protocol";
import { Cell } from "../state/store";

/** It has neither an outcome nor an error while the engine is at it. */
export interface Batch {
  runs: RunId[];
  outcome?: AcceptedPassing;
  error?: string;
}

/** The latest "Accept all that pass". It lives here because checks can take long, and the user may look elsewhere. */
export const batch = new Cell<Batch | undefined>(undefined);

export const isUnderWay = (shown: Batch | undefined) => shown !== undefined && !shown.outcome && !shown.error;

export async function acceptPassing(runs: RunId[]) {
  batch.set({ runs });
  try {
    batch.set({ runs, outcome: await checksCommand("AcceptPassing", { runs }) });
  } catch (error) {
    batch.set({ runs, error: messageOf(error) });
  }
}
