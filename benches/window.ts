/**
 * The real window beside an empty Tauri window. It prints each figure with its target, and fails only if it cannot
 * measure. Nothing else should run meanwhile.
 *
 *     cargo build --release --bins --example empty-window
 *     BANYAN_BIN_DIR=target/release npx vitest run --config benches/window/vitest.config.ts
 */

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  APP,
  type AppWindow,
  agent,
  type Banyan,
  expect,
  hold,
  read,
  type ScriptedModel,
  test,
} from "../tests/support";
import { send } from "../tests/window/steps";
import { atRest, percentile, timeToOpen, timeToTyping, whileScrolling, whileTyping } from "./window/probes";

const EMPTY = join(dirname(APP), "examples/empty-window");
const STARTS = 5;
const SESSIONS = 1000;
const RUNS = 1000;
const EVENTS = 100_000;
/** Each is one event, and a run has about twelve others. */
const READS = 89;
const STREAMS = 50;
const TOKENS = 1000;
const LARGE = { title: "The large session", lastWords: "Every part is read." };

const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));

async function storeSessions(banyan: Banyan, model: ScriptedModel) {
  model.on("Small session", "Done.");
  const client = await banyan.client();
  for (let first = 0; first < SESSIONS; first += STREAMS) {
    await Promise.all(times(STREAMS, (index) => client.complete(`Small session ${first + index}`)));
  }
  await client.quit();
}

async function storeLargeSession(banyan: Banyan, model: ScriptedModel) {
  banyan.project.commit({ "part.txt": "one line\n" });
  const turns = times(RUNS / STREAMS, () => times(STREAMS, () => agent("explorer", "Read a part")));
  model.on(LARGE.title, ...turns, LARGE.lastWords);
  model.on(
    "Read a part",
    times(READS, () => read("part.txt")),
    "It has one line.",
  );
  const client = await banyan.client();
  const { id } = await client.start(LARGE.title);
  // Each wait has a time limit, which the whole session may exceed.
  for (const step of turns.keys()) await model.request(LARGE.title, step);
  await client.idle({ id });
  const { runs } = await client.open(id);
  expect(runs.length).toBeGreaterThanOrEqual(RUNS);
  expect(Math.max(...runs.map(({ seq }) => seq))).toBeGreaterThanOrEqual(EVENTS);
  await client.quit();
}

async function quit(banyan: Banyan, window: AppWindow) {
  await window.kill("SIGTERM");
  await banyan.noStrays();
}

/** Medians. The two take turns, so that a busy moment hurts both. */
async function measureStarts(banyan: Banyan) {
  const starts = { app: [] as number[], empty: [] as number[] };
  for (let round = 0; round < STARTS; round++) {
    for (const name of ["empty", "app"] as const) {
      const window = await banyan.window(undefined, { binary: name === "app" ? APP : EMPTY });
      starts[name].push(await timeToTyping(window));
      await quit(banyan, window);
    }
  }
  return { app: percentile(starts.app, 0.5), empty: percentile(starts.empty, 0.5) };
}

async function measureEmpty(banyan: Banyan) {
  const window = await banyan.window([], { binary: EMPTY });
  const rest = await atRest(banyan);
  const end = Date.now() + 3000;
  const typing = await whileTyping(window, () => Date.now() > end);
  await quit(banyan, window);
  return { ...rest, ...typing };
}

async function measureStreaming(window: AppWindow, model: ScriptedModel) {
  const paragraph = `${"A streamed sentence with `code` and **bold** words in it. ".repeat(5)}\n\n`;
  const speech = hold({ text: paragraph.repeat(TOKENS / 50), pace: 9 });
  model.on(
    "Start the crowd",
    times(STREAMS, () => agent("explorer", "Talk at length")),
    "They are done.",
  );
  model.on("Talk at length", speech);
  await send(window, "Start the crowd");
  await speech.reached(STREAMS);
  await window.css("[role=log]").appears();
  await window.css(".composer textarea").click();
  const began = performance.now();
  speech.release();
  const timings = await whileTyping(window, () => model.requestsTo("Start the crowd").length > 1);
  return { ...timings, rate: (TOKENS * 1000) / (performance.now() - began) };
}

function row(figure: string, app: number, empty?: number, target?: number) {
  const cells = [app, empty, target].map((value) => (value?.toFixed(1) ?? "").padStart(9));
  const verdict = target === undefined ? "" : app <= target ? "met" : "MISSED";
  console.log(`${figure.padEnd(52)}${cells.join("")}  ${verdict}`);
}

test("the window beside an empty one", async ({ banyan, model }) => {
  if (!existsSync(EMPTY)) throw new Error(`${EMPTY} is missing. Build it with --example empty-window.`);
  banyan.settings({ limits: { foreground_agents: STREAMS } });
  await storeSessions(banyan, model);
  await storeLargeSession(banyan, model);
  // The scripted model shares the processor with the window, so it should not be collecting old garbage.
  model.requests.length = 0;

  const starts = await measureStarts(banyan);
  const empty = await measureEmpty(banyan);
  const p95 = (values: number[]) => percentile(values, 0.95);
  const frame = percentile(empty.frames, 0.5);
  console.log(`\n${"".padEnd(52)}   Banyan    Empty  At most`);
  row("Ready for typing with 1,000 sessions, ms", starts.app, starts.empty, starts.empty * 1.5);

  let window = await banyan.window();
  const rest = await atRest(banyan);
  row("Memory at rest, MB", rest.megabytes, empty.megabytes, empty.megabytes * 1.4);
  row("CPU at rest with a blinking caret, % of a core", rest.cpuPercent, empty.cpuPercent);
  const opening = await timeToOpen(window, LARGE.title, LARGE.lastWords);
  row("Opening 100,000 events and 1,000 runs, ms", opening, undefined, 300);
  row("Scrolling them, 95th percentile frame, ms", p95(await whileScrolling(window)), frame, frame * 2);
  await quit(banyan, window);

  window = await banyan.window();
  const streaming = await measureStreaming(window, model);
  row("50 agents streaming, tokens a second reached by each", streaming.rate);
  row("  95th percentile frame, ms", p95(streaming.frames), frame, frame * 2);
  row("  95th percentile keystroke, ms", p95(streaming.keys), p95(empty.keys), 50);
});
