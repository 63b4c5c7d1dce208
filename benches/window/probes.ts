/** Measurements of a window's processes, and of its page. */

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { AppWindow, Banyan } from "../../tests/support";

/** Linux counts a process's time in hundredths of a second. */
const TICK_MS = 10;
const SETTLE_MS = 3000;
const REST_MS = 10_000;

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;
}

/** A field of /proc/PID/stat, numbered as in proc(5). */
function stat(pid: number, field: number): number {
  return Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)?.split(" ")[field - 3]);
}

/** The proportional set size, or the part of it that is mapped from files. */
export function megabytesOf(pid: number, field: "Pss" | "Pss_File" = "Pss"): number {
  const sizes = readFileSync(`/proc/${pid}/smaps_rollup`, "utf8");
  return Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(sizes)?.[1]) / 1024;
}

/** Milliseconds from the start of the process until a text field has the focus. */
export async function timeToTyping(window: AppWindow): Promise<number> {
  await window.driver.evaluate(`return new Promise(function check(ready) {
    document.activeElement?.matches("textarea") ? ready() : setTimeout(check, 2, ready);
  })`);
  return Number.parseFloat(readFileSync("/proc/uptime", "utf8")) * 1000 - stat(window.pid, 22) * TICK_MS;
}

/** The variables that choose how the open window is drawn. */
export function graphicsOf(banyan: Banyan): NodeJS.ProcessEnv {
  const page = banyan.strays().find(({ command }) => command.includes("WebKitWebProcess"));
  const variables = readFileSync(`/proc/${page?.pid}/environ`, "utf8").split("\0");
  return Object.fromEntries(variables.filter((it) => it.startsWith("WEBKIT_DISABLE_")).map((it) => it.split("=")));
}

/** Of the open window and its WebKit processes. CPU is in percent of a core, with a field in focus and without. */
export async function atRest(banyan: Banyan, window: AppWindow) {
  const sum = (of: (pid: number) => number) => banyan.strays().reduce((total, { pid }) => total + of(pid), 0);
  const cpuMs = () => sum((pid) => stat(pid, 14) + stat(pid, 15)) * TICK_MS;
  async function cpuPercent() {
    await sleep(SETTLE_MS);
    const before = cpuMs();
    await sleep(REST_MS);
    return ((cpuMs() - before) / REST_MS) * 100;
  }
  const withCaret = await cpuPercent();
  const megabytes = sum(megabytesOf);
  await window.driver.evaluate("document.activeElement.blur()");
  return { megabytes, withCaret, withoutCaret: await cpuPercent() };
}

export interface Timings {
  /** Between one frame and the next. */
  frames: number[];
  /** From a key's event until the frame after it is painted. */
  keys: number[];
}

/** Types into the focused field, ten keys a second at most, until `isOver`. */
export async function whileTyping(window: AppWindow, isOver: () => boolean): Promise<Timings> {
  await window.driver.evaluate(`
    const timings = (window.timings = { frames: [], keys: [] });
    requestAnimationFrame(function frame(_, last) {
      const now = performance.now();
      if (last) timings.frames.push(now - last);
      requestAnimationFrame((time) => frame(time, now));
    });
    addEventListener("keydown", ({ timeStamp }) => {
      requestAnimationFrame(() => setTimeout(() => timings.keys.push(performance.now() - timeStamp)));
    }, true);`);
  while (!isOver()) {
    await window.press("x");
    await sleep(100);
  }
  return window.driver.evaluate("return window.timings");
}

/** Milliseconds from a click on the session's row until its conversation and tree are painted. */
export function timeToOpen(window: AppWindow, title: string, lastWords: string): Promise<number> {
  return window.driver.evaluate(
    `const [title, lastWords] = arguments;
    const row = [...document.querySelectorAll("nav [role=option]")].find((row) => row.textContent.includes(title));
    const began = performance.now();
    row.click();
    return new Promise(function check(opened) {
      const isShown = document.querySelector("[role=log]")?.textContent.includes(lastWords);
      if (isShown && document.querySelector("[role=treeitem]")) setTimeout(() => opened(performance.now() - began));
      else requestAnimationFrame(() => check(opened));
    });`,
    title,
    lastWords,
  );
}

/** Opens each of the conversation's `count` groups, from the top down, and stays at the end. */
export function openGroups(window: AppWindow, count: number): Promise<void> {
  return window.driver.evaluate(
    `const log = document.querySelector("[role=log]");
    const drawn = async () => { for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame); };
    return (async () => {
      log.scrollTop = 0;
      await drawn();
      for (let left = arguments[0]; left > 0; await drawn()) {
        const closed = log.querySelector(".group .disclosure[aria-expanded=false]");
        if (!closed) log.scrollTop += log.clientHeight / 2;
        else closed.click(), left--;
      }
      for (; document.querySelector(".conversation-hints button"); await drawn()) log.scrollTop = log.scrollHeight;
    })();`,
    count,
  );
}

/** The frame times of three seconds of scrolling the conversation up, 60 pixels a frame. */
export function whileScrolling(window: AppWindow): Promise<number[]> {
  return window.driver.evaluate(`
    const [log, frames, began] = [document.querySelector("[role=log]"), [], performance.now()];
    let last = began;
    const isAtEnd = () => log.scrollHeight - log.scrollTop - log.clientHeight < 60;
    const scrolled = new Promise(function frame(done) {
      log.dispatchEvent(new WheelEvent("wheel", { deltaY: -60, bubbles: true }));
      log.scrollTop -= 60;
      requestAnimationFrame(() => {
        frames.push(performance.now() - last);
        last = performance.now();
        last - began < 3000 ? frame(done) : done();
      });
    });
    return scrolled.then(() => (isAtEnd() ? Promise.reject(new Error("The conversation did not move.")) : frames));`);
}
