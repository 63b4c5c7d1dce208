import { beforeEach, expect, test, vi } from "vitest";
import type { Event, EventBody, LiveText, TranscriptPage } from "../protocol";
import { Transcript } from "./Transcript";

// These races between a page and the feed last less than a frame, so the real window cannot be made to show them.
const invoke = vi.hoisted(() => vi.fn());
vi.mock("@tauri-apps/api/core", () => ({ invoke }));

const usage = { input: 0, cache_read: 0, cache_write: 0, output: 0 };
const event = (seq: number, body: EventBody): Event => ({ session: "s", run: "r", seq, at: 0, clipped: false, body });
const piece = (number: number, text: string): LiveText => ({ stream: { type: "text" }, piece: number, text });
const reply = (seq: number, text: string) =>
  event(seq, {
    type: "replied",
    began: 0,
    context_window: null,
    turn: { model: "m", text, thinking: "", calls: [], stop: "done", usage, usd: null, native: null },
  });

let transcript: Transcript;
beforeEach(() => {
  transcript = new Transcript("r", () => {});
});

function load(page: Partial<TranscriptPage>) {
  invoke.mockResolvedValueOnce({ events: [], live: [], has_earlier: false, ...page });
  return transcript.load();
}

function feed(...updates: (Event | LiveText)[]) {
  for (const update of updates) {
    transcript.apply("seq" in update ? { type: "event", event: update } : { type: "delta", run: "r", delta: update });
  }
}

const shown = () =>
  transcript.entries().map((entry) => ("text" in entry ? entry.text : transcript.live.get("text")?.text));

test("deltas that overlap the page are shown once", async () => {
  const loading = load({ live: [piece(2, "ab")] });
  feed(piece(2, "b"), piece(3, "c"));
  await loading;
  feed(piece(4, "d"));
  expect(shown()).toEqual(["abcd"]);
});

test("a feed that is behind the page neither repeats a turn nor cuts the next", async () => {
  await load({ events: [reply(5, "first")], live: [piece(1, "se")] });
  feed(piece(7, "st"), reply(5, "first"), piece(1, "se"), piece(2, "cond"));
  expect(shown()).toEqual(["first", "second"]);
});

test("a turn keeps its row when it stops streaming", async () => {
  await load({ events: [reply(1, "earlier")] });
  feed(piece(1, "Hello"));
  const keys = transcript.entries().map(({ key }) => key);
  feed(reply(2, "Hello"));
  expect(transcript.entries().map(({ key }) => key)).toEqual(keys);
});

test("the text of a turn that is retried is dropped", async () => {
  await load({});
  feed(piece(1, "cut o"), event(1, { type: "retry_scheduled", attempt: 1, until: 0, cause: "cut" }), piece(2, "whole"));
  expect(transcript.live.get("text")?.text).toBe("whole");
});

test("loading again fills the gap that lagging left", async () => {
  await load({ events: [reply(1, "one")] });
  feed(reply(3, "three"));
  await load({ events: [reply(1, "one"), reply(2, "two"), reply(3, "three")] });
  expect(shown()).toEqual(["one", "two", "three"]);
});
