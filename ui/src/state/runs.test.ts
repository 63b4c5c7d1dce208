import { beforeEach, expect, test, vi } from "vitest";
import { summary } from "../testing/fixtures";
import { attention, callKey, childOfCall, forgetRuns, isWithin, putRuns, runs, sessionRuns } from "./runs";

beforeEach(() => {
  for (const [session] of [...sessionRuns.entries()]) forgetRuns(session);
});

test("a summary that arrives late does not replace a newer one", () => {
  putRuns([summary("a", { seq: 5, status: "completed" })]);
  putRuns([summary("a", { seq: 4, status: "in_progress" })]);
  expect(runs.get("a")?.status).toBe("completed");
});

test("a session lists its runs oldest first, and a call finds the run that it started", () => {
  putRuns([summary("child", { created_at: 2, parent: "lead", call: "c" })]);
  putRuns([summary("lead", { created_at: 1 })]);
  expect(sessionRuns.get("s")).toEqual(["lead", "child"]);
  expect(childOfCall.get(callKey("lead", "c"))).toBe("child");
  expect([isWithin(runs.get("child"), "lead"), isWithin(runs.get("lead"), "child")]).toEqual([true, false]);
});

test("the runs that need attention are listed, until they no longer do", () => {
  putRuns([summary("a", { needs_attention: true }), summary("b", { status: "in_progress" })]);
  expect(attention.get().map(({ id }) => id)).toEqual(["a"]);
  putRuns([summary("a", { seq: 2, needs_attention: false })]);
  expect(attention.get()).toEqual([]);
});

test("progress redraws a run's own row and no list", () => {
  const working = summary("a", { status: "in_progress", needs_attention: true });
  putRuns([working]);
  const [row, list] = [vi.fn(), vi.fn()];
  const stops = [runs.subscribe("a", row), sessionRuns.subscribe("s", list), attention.subscribe(list)];
  putRuns([{ ...working, seq: 2, tool_calls: 1 }]);
  for (const stop of stops) stop();
  expect([row.mock.calls.length, list.mock.calls.length]).toEqual([1, 0]);
});

test("old sessions are let go, unless they work, need attention or are on screen", () => {
  const stop = runs.subscribe("shown", () => {});
  putRuns([
    summary("idle", { session: "idle", parent: "lead", call: "c" }),
    summary("working", { session: "working", status: "in_progress" }),
    summary("unread", { session: "unread", needs_attention: true }),
    summary("shown", { session: "shown" }),
  ]);
  for (let index = 0; index < 200; index++) putRuns([summary(`run ${index}`, { session: `session ${index}` })]);
  stop();
  const kept = Array.from(runs.entries(), ([id]) => id);
  expect(kept.slice(0, 4)).toEqual(["working", "unread", "shown", "run 170"]);
  expect([...childOfCall.entries()]).toEqual([]);
});
