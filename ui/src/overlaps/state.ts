import type { Overlap, RunId, Update } from "../protocol";
import { resultKey, runs } from "../state/runs";
import { Table } from "../state/store";

/** By the task that each is shown on. */
export const overlaps = new Table<Overlap[]>();

/** As the overlaps with several attempts at one task do. */
const readsAlike = (one: Overlap, other: Overlap) =>
  one.session === other.session && one.description === other.description && one.files.join() === other.files.join();

export function putOverlaps(all: Overlap[]) {
  const byRun = new Map<RunId, Overlap[]>();
  for (const overlap of all) {
    const run = runs.get(overlap.run);
    // The tray and the inbox list a group in place of its attempts.
    for (const id of new Set([overlap.run, run ? resultKey(run) : overlap.run])) {
      const known = byRun.get(id) ?? [];
      if (!known.some((other) => readsAlike(other, overlap))) byRun.set(id, [...known, overlap]);
    }
  }
  for (const [run] of [...overlaps.entries()]) if (!byRun.has(run)) overlaps.set(run, undefined);
  for (const [run, own] of byRun) {
    if (JSON.stringify(own) !== JSON.stringify(overlaps.get(run))) overlaps.set(run, own);
  }
}

/** A run that is not known yet may be in a copy too. */
function mayBeInCopy(id: RunId): boolean {
  const run = runs.get(id);
  return !run || run.review.isolation !== null || (run.parent !== null && mayBeInCopy(run.parent));
}

export function concernsOverlaps(update: Update): boolean {
  if (update.type !== "event") return update.type === "session_deleted";
  const { body, run } = update.event;
  return (body.type === "review" || body.type === "status_changed") && mayBeInCopy(run);
}
