import type { Tally } from "../protocol";
import { formatUsd } from "../text/format";
import { common } from "../text/strings";
import { t } from "./strings";

export type Measure = keyof typeof t.measures;
export type Grouping = keyof typeof t.groups;

const COLOURS = ["accent", "blue", "violet", "ask", "cyan", "pink"];

/** By a share's rank in the whole period. The small ones are all grey. */
export const colourOf = (rank: number) => `var(--${COLOURS[rank] ?? "faint"})`;

export const tokensOf = ({ usage }: Tally) => usage.input + usage.cache_read + usage.cache_write + usage.output;

export const formatTokens = new Intl.NumberFormat(common.locale, { notation: "compact", maximumFractionDigits: 1 })
  .format;

/** A sum that leaves requests out is never shown as the cost. */
export function costOf({ usd, unpriced }: Tally): string {
  if (unpriced === 0) return formatUsd(usd);
  return usd >= 0.01 ? t.atLeast(formatUsd(Math.floor(usd * 100) / 100)) : common.unknownCost;
}
