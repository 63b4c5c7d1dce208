import type { Tally, UsageReport } from "../protocol";
import { common } from "../text/strings";
import { t } from "./strings";
import { colourOf, costOf, formatTokens, type Grouping, type Measure, tokensOf } from "./tally";

const MAX_DATES = 7;
const dayName = new Intl.DateTimeFormat(common.locale, { month: "short", day: "numeric", timeZone: "UTC" });
const dollars = new Intl.NumberFormat(common.locale, {
  style: "currency",
  currency: "USD",
  currencyDisplay: "narrowSymbol",
  maximumFractionDigits: 4,
});

/** The next round number whose half is round too. */
function ceiling(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

export function UsageChart(props: { report: UsageReport; grouping: Grouping; measure: Measure }) {
  const { report, grouping, measure } = props;
  const isCost = measure === "cost";
  const size = (tally: Tally) => (isCost ? tally.usd : tokensOf(tally));
  const describe = (tally: Tally) => (isCost ? costOf(tally) : formatTokens(tokensOf(tally)));
  const most = Math.max(...report.days.map(({ split }) => size(split.total)));
  const top = most > 0 ? ceiling(most) : 0;
  const ranks = report.period[grouping].map(({ name }) => name);
  const dateEvery = Math.ceil(report.days.length / MAX_DATES);
  return (
    <div className="usage-chart">
      <div className="usage-scale meta" aria-hidden>
        {[1, 0.5, 0].map((part) => (
          <span key={part}>{part * top > 0 && (isCost ? dollars.format(part * top) : formatTokens(part * top))}</span>
        ))}
      </div>
      <ol className="usage-days" aria-label={t.perDay(t.measures[measure])}>
        {report.days.map(({ date, split }, index) => {
          const day = dayName.format(new Date(date));
          const shares = split[grouping].toSorted((a, b) => ranks.indexOf(b.name) - ranks.indexOf(a.name));
          const lines = split[grouping].map(({ name, tally }) => `${name}: ${describe(tally)}`);
          const summary = [`${day}: ${describe(split.total)}`, ...lines].join("\n");
          return (
            <li key={date} title={summary} aria-label={summary}>
              {isCost && split.total.unpriced > 0 && <span className="usage-unknown meta">?</span>}
              {shares
                .filter(({ tally }) => size(tally) > 0)
                .map(({ name, tally }) => (
                  <i
                    key={name}
                    style={{ height: `${(100 * size(tally)) / top}%`, background: colourOf(ranks.indexOf(name)) }}
                  />
                ))}
              {(report.days.length - 1 - index) % dateEvery === 0 && <time className="meta">{day}</time>}
            </li>
          );
        })}
      </ol>
    </div>
  );
}
