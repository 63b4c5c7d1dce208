import { beforeEach, expect, test, vi } from "vitest";
import type { Event, LiveText, TranscriptPage } from "../protocol";
import { event, replied } from "../testing/fixtures";
import { Transcript } from "./Transcript";

// These races between a page and the feed last less than a frame, so the real window cannot be made to show them.
const invoke = vi.hoisted(() => vi.fn());
vi.mock("@tauri-apps/api/core", () => ({ invoke }));

const piece = (number: number, text: string): LiveText => ({ stream: { type: "text" }, piece: number, text });
const reply = (seq: number, text: string) => event("r", seq, replied(text));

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
  feed(
    piece(1, "cut o"),
    event("r", 1, { type: "retry_scheduled", attempt: 1, until: 0, cause: "cut" }),
    piece(2, "whole"),
  );
  expect(transcript.live.get("text")?.text).toBe("whole");
});

test("loading again fills the gap that lagging left", async () => {
  await load({ events: [reply(1, "one")] });
  feed(reply(3, "three"));
  await load({ events: [reply(1, "one"), reply(2, "two"), reply(3, "three")] });
  expect(shown()).toEqual(["one", "two", "three"]);
});

test("an event leaves the entries before it as they are", async () => {
  await load({ events: [reply(1, "one")] });
  const [first] = transcript.entries();
  feed(reply(2, "two"));
  expect(transcript.entries()[0]).toBe(first);
});
