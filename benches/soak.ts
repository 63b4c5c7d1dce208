/**
 * Repeats a round of ordinary work in the real window, and prints whether memory, handles and processes stay flat. It
 * fails only if the work does. `BANYAN_SOAK_MINUTES` is 30 by default.
 *
 *     cargo build --release --bins
 *     BANYAN_BIN_DIR=target/release npx vitest run --config benches/window/vitest.config.ts soak
 */

import { setTimeout as sleep } from "node:timers/promises";
import { test } from "../tests/support";
import { GAUGES, type Gauge } from "./soak/gauges";
import { prepare, workRound } from "./soak/round";
import { percentile } from "./window/probes";

const MINUTES = Number(process.env.BANYAN_SOAK_MINUTES ?? 30);
const ROUND_MS = 20_000;
/** Lets what a round started come to its end, so that every sample finds the same state. */
const SETTLE_MS = 2000;

const cell = (value: number | string) => (typeof value === "number" ? value.toFixed(1) : value).padStart(13);

/** Compares the last third of the samples with the middle one. In the first, code is loaded and caches fill. */
function report({ name, slack }: Gauge, values: number[]) {
  const third = Math.ceil(values.length / 3);
  const [first = 0, middle = 0, last = 0] = [
    values.slice(0, third),
    values.slice(-2 * third, -third),
    values.slice(-third),
  ].map((part) => percentile(part, 0.5));
  const verdict = last <= middle * (1 + slack) ? "flat" : "GROWS";
  console.log(`${name.padEnd(13)}${[first, middle, last, Math.max(...values), verdict].map(cell).join("")}`);
}

test("the window through repeated work", { timeout: (MINUTES + 5) * 60_000 }, async ({ banyan, model }) => {
  prepare(banyan);
  const window = await banyan.window();
  const samples = new Map(GAUGES.map((gauge) => [gauge, [] as number[]]));
  const began = Date.now();
  console.log(`\n${["Round", "Minute", ...GAUGES.map(({ name }) => name)].map(cell).join("")}`);
  for (let round = 1; Date.now() - began < MINUTES * 60_000; round++) {
    const due = sleep(ROUND_MS);
    await workRound({ banyan, model, window, round });
    model.requests.length = 0;
    await Promise.all([due, sleep(SETTLE_MS)]);
    const running = banyan.strays();
    for (const [{ read }, values] of samples) values.push(read(running, window.pid));
    const latest = Array.from(samples.values(), (values) => values.at(-1) ?? 0);
    console.log([`${round}`, (Date.now() - began) / 60_000, ...latest].map(cell).join(""));
  }
  console.log(`\n${["Medians", "First third", "Second", "Last", "Peak"].map(cell).join("")}`);
  for (const [gauge, values] of samples) report(gauge, values);
});
