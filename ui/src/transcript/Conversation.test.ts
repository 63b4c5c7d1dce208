import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Event, EventBody, RunId, SessionCommand, Update } from "../protocol";
import { forgetRuns, putRuns } from "../state/runs";
import { called, event, replied, summary } from "../testing/fixtures";
import { Conversation } from "./Conversation";
import { foldKey } from "./rows";

const { invoke, listeners } = vi.hoisted(() => ({ invoke: vi.fn(), listeners: new Set<(update: Update) => void>() }));
vi.mock("@tauri-apps/api/core", () => ({ invoke }));
vi.mock("../engine/feed", () => ({
  onUpdate(listener: (update: Update) => void) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  },
}));

type PageRequest = Extract<SessionCommand, { type: "Transcript" }>;

let journal: Event[];
let conversation: Conversation;
let stop: () => void;
/** Each test has a child of its own, since what was opened is remembered by run. */
let child: RunId;

invoke.mockImplementation(async (_, { command }: { command: { command: PageRequest } }) => {
  const { run, before, limit } = command.command;
  const events = journal.filter((event) => event.run === run && event.seq < (before ?? Infinity));
  return { events: events.slice(-limit), live: [], has_earlier: events.length > limit };
});

/** Pages and rebuilds are all microtasks, so they are over when the next task runs. */
const settled = () => new Promise((resolve) => setTimeout(resolve));

function record(run: RunId, bodies: EventBody[]) {
  for (const body of bodies) {
    const added = event(run, journal.length + 1, body);
    journal.push(added);
    for (const listener of listeners) listener({ type: "event", event: added });
  }
  return settled();
}

function updateChild(fields: Parameters<typeof summary>[1]) {
  putRuns([summary(child, { parent: "lead", call: "start", status: "in_progress", ...fields })]);
  return settled();
}

const calls = (count: number) => Array.from({ length: count }, (_, index) => called(`call ${index}`)).flat();
const rowsOf = (type: string) => conversation.rows.get().filter((row) => row.type === type);

beforeEach(async ({ task }) => {
  child = task.id;
  journal = [event("lead", 1, replied("Starting.", "start"))];
  putRuns([summary("lead", { kind: "lead" })]);
  await updateChild({});
  conversation = new Conversation("s", "lead");
  stop = conversation.start();
  await settled();
});

afterEach(() => {
  stop();
  forgetRuns("s");
});

test("an event replaces only the rows that it changes", async () => {
  await record(child, [replied("", "first", "second")]);
  const before = conversation.rows.get();
  await record(child, called("second").slice(1));
  expect(conversation.rows.get().map((row, index) => row === before[index])).toEqual([true, true, true, false]);
});

test("a group closes when its run ends, but not under a reader", async () => {
  await updateChild({ status: "completed" });
  expect(rowsOf("group")).toMatchObject([{ open: false }]);
  await updateChild({ status: "in_progress" });
  conversation.following.set(false);
  await updateChild({ status: "completed" });
  expect(rowsOf("group")).toMatchObject([{ open: true }]);
});

test("a followed conversation lets go of old events, and one that is being read keeps them", async () => {
  conversation.following.set(false);
  await record("lead", calls(2000));
  expect(rowsOf("call")).toHaveLength(2000);
  conversation.following.set(true);
  await settled();
  expect(rowsOf("call")).toHaveLength(600);
});

test("an open group lets go of old events but counts them, and its fold brings them back", async () => {
  await updateChild({ tool_calls: 2000 });
  await record(child, calls(2000));
  const [shown] = rowsOf("call");
  expect(shown && "transcript" in shown && shown.transcript.entries()).toHaveLength(600);
  expect(rowsOf("fold")).toMatchObject([{ count: 1995 }]);

  conversation.toggle(foldKey(child), true);
  await settled();
  expect(rowsOf("call")).toHaveLength(2000);
});

test("after lagging, the events that were missed appear", async () => {
  journal.push(event("lead", 2, replied("Missed.")));
  for (const listener of listeners) listener({ type: "lagged" });
  await settled();
  expect(rowsOf("text")).toMatchObject([{ text: "Starting." }, { text: "Missed." }]);
});
