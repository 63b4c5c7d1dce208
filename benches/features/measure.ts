/** Stopwatches for a program, a step of a run and a command of the protocol. Each prints one row. */

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import {
  type Banyan,
  CLI,
  type Client,
  expect,
  type ModelRequest,
  type Process,
  type ScriptedModel,
  type Step,
} from "../../tests/support";

/** Linux counts a process's time in hundredths of a second. */
const TICK_MS = 10;
const ANYTHING = /^/;

export const BYPASS = ["--permission-mode", "bypassPermissions"];

export interface Cost {
  ms: number;
  /** With that of child processes. */
  cpuMs?: number;
  peakMegabytes?: number;
}

export const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));

export const counted = (count: number, what: string) => `${count.toLocaleString("en")} ${what}`;

/** Also waits for the input to reach the disk, so that no figure pays for that. */
export function heading(banyan: Banyan, title: string) {
  execFileSync("sync", ["--file-system", banyan.scratch.root]);
  console.log(`\n${title.padEnd(64)}       ms   CPU ms  Peak MB`);
}

export function row(name: string, { ms, cpuMs, peakMegabytes }: Cost) {
  const cells = [ms.toFixed(ms < 100 ? 1 : 0), cpuMs?.toFixed(0), peakMegabytes?.toFixed(0)];
  console.log(`  ${name.padEnd(62)}${cells.map((cell = "") => cell.padStart(9)).join("")}`);
}

export function median(costs: Cost[]): Cost {
  return costs.toSorted((a, b) => a.ms - b.ms)[costs.length >> 1] ?? { ms: Number.NaN };
}

/** A process's own time, and that of its children that have ended. */
function cpu(pid: number | undefined) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)?.split(" ").map(Number) ?? [];
  const [user = 0, system = 0, childUser = 0, childSystem = 0] = fields.slice(11);
  return { own: (user + system) * TICK_MS, children: (childUser + childSystem) * TICK_MS };
}

/** Watches a running process from now on. */
function stopwatch({ child: { pid } }: Process): (end?: number) => Cost {
  // This sets the peak back to the present size.
  writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const [before, began] = [cpu(pid), performance.now()];
  return (end = performance.now()) => {
    const { own, children } = cpu(pid);
    const peak = /^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
    return {
      ms: end - began,
      cpuMs: own + children - before.own - before.children,
      peakMegabytes: Number(peak) / 1024,
    };
  };
}

/** From its start to its end, which must be a success. */
export async function program(banyan: Banyan, path: string, args: string[]): Promise<Cost & { stdout: string }> {
  const [before, began] = [cpu(process.pid), performance.now()];
  const started = banyan.program(path, args);
  started.child.stdin.end();
  const [code] = await once(started.child, "close");
  const ms = performance.now() - began;
  expect(code, started.stderr.slice(-2000)).toBe(0);
  return { ms, cpuMs: cpu(process.pid).children - before.children, stdout: started.stdout };
}

/** Gives what it printed. */
export async function cli(banyan: Banyan, name: string, ...args: string[]): Promise<string> {
  const cost = await program(banyan, CLI, args);
  row(name, cost);
  return cost.stdout;
}

/** `excludedMs` is a running total of time that is not Banyan's. What it gains meanwhile is left out of a second row. */
export async function command<Reply>(
  client: Client,
  name: string,
  send: () => Promise<Reply>,
  excludedMs?: () => number,
): Promise<Reply> {
  // The client polls, so it is later than its input.
  let answered = 0;
  const note = () => {
    answered = performance.now();
  };
  client.process.child.stdout.on("data", note);
  const stop = stopwatch(client.process);
  const excludedBefore = excludedMs?.() ?? 0;
  const reply = await send();
  const cost = stop(answered);
  row(name, cost);
  if (excludedMs) row("  without the scripted model's time", { ms: cost.ms - (excludedMs() - excludedBefore) });
  client.process.child.stdout.off("data", note);
  return reply;
}

/** A name, a turn of the model, and what the next request must then say. */
export type Timed = [name: string, step: Step, news: string];

/**
 * Times `banyan run` from each reply to the next request, whichever agent sends that. Steps of one name give one row,
 * their median.
 */
export async function steps(
  banyan: Banyan,
  model: ScriptedModel,
  timed: Timed[],
  mode = "bypassPermissions",
): Promise<Map<string, Cost>> {
  const [costs, left] = [new Map<string, Cost[]>(), [...timed]];
  let finishStep = (_: ModelRequest) => {};
  model.always(ANYTHING, (request) => {
    finishStep(request);
    const [name, step, news] = left.shift() ?? [];
    if (!name || !step) return "Taken.";
    const stop = stopwatch(run);
    finishStep = (next) => {
      costs.set(name, [...(costs.get(name) ?? []), stop()]);
      expect(next.news).toContain(news);
    };
    return step;
  });
  const run = banyan.spawn(["run", "Take the steps.", "--permission-mode", mode]);
  const { code, stderr } = await run.ended();
  expect(code, stderr.slice(-2000)).toBe(0);
  const medians = new Map([...costs].map(([name, all]) => [name, median(all)]));
  for (const [name, cost] of medians) row(name, cost);
  return medians;
}
