import type { Period } from "../protocol";
import { formatDuration } from "../text/format";
import { common } from "../text/strings";
import { t } from "./strings";

const SHORTEST_VIEW = 20;
const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const TICK_STEPS = [
  ...[5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 6, 12, 24].map((count) => count * HOUR),
];

export const lengthOf = ({ from, to }: Period) => to - from;

/** `wanted`, moved and cut to lie in `whole`. Undefined when that is all of it. */
export function within(whole: Period, wanted: Period): Period | undefined {
  const length = Math.round(Math.max(SHORTEST_VIEW, lengthOf(wanted)));
  if (length >= lengthOf(whole)) return undefined;
  const from = Math.round(Math.min(Math.max(wanted.from, whole.from), whole.to - length));
  return { from, to: from + length };
}

/** The moment `anchor` keeps its place on the screen. */
export function zoomed({ from, to }: Period, factor: number, anchor = (from + to) / 2): Period {
  const bounded = Math.min(factor, (to - from) / SHORTEST_VIEW);
  return { from: anchor - (anchor - from) / bounded, to: anchor + (to - anchor) / bounded };
}

export function moved(view: Period, share: number): Period {
  return { from: view.from + share * lengthOf(view), to: view.to + share * lengthOf(view) };
}

export function percentOf(view: Period, moment: number): number {
  return Math.min(100, Math.max(0, (100 * (moment - view.from)) / lengthOf(view)));
}

/** At most about `most` round times since `origin` that lie in the view. */
export function ticksOf(view: Period, origin: number, most: number): number[] {
  const least = lengthOf(view) / most;
  const step = TICK_STEPS.find((step) => step >= least) ?? Math.ceil(least / (24 * HOUR)) * 24 * HOUR;
  const first = Math.ceil((view.from - origin) / step);
  const count = Math.ceil((view.to - origin) / step) - first;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

/** 40ms, 1.2s, 2m 5s. */
export function formatLength(millis: number): string {
  if (millis < SECOND) return t.millis(millis);
  return millis < MINUTE ? common.seconds(Math.round(millis / 100) / 10) : formatDuration(millis);
}

/** Exact, so that neighbouring ticks always differ: 0.25s, 1m 5.5s, 2h 3m. */
export function formatTick(millis: number): string {
  const [hours, minutes] = [Math.floor(millis / HOUR), Math.floor((millis % HOUR) / MINUTE)];
  const seconds = (millis % MINUTE) / SECOND;
  const parts = [hours && common.hours(hours), minutes && common.minutes(minutes), seconds && common.seconds(seconds)];
  return parts.filter(Boolean).join(" ") || common.seconds(0);
}
