import { beforeEach, expect, test, vi } from "vitest";
import type { EventBody, RunId, RunSummary } from "../protocol";
import { forgetRuns, putRuns } from "../state/runs";
import { called, event, planRequest, replied, summary } from "../testing/fixtures";
import { flatten, type Row, type Sources } from "./rows";
import { Transcript } from "./Transcript";

const invoke = vi.hoisted(() => vi.fn());
vi.mock("@tauri-apps/api/core", () => ({ invoke }));

const lead = summary("lead", { kind: "lead" });
const child = (id: RunId, fields: Partial<RunSummary> = {}) =>
  summary(id, { parent: "lead", call: id, status: "in_progress", ...fields });

beforeEach(() => forgetRuns("s"));

function describe(row: Row): string {
  if (row.type === "call") return row.call.id;
  if (row.type === "fold") return `${row.count} folded`;
  if (row.type === "group") return `${row.open ? "open" : "closed"} ${row.run}`;
  return "run" in row ? `${row.type} of ${row.run}` : row.type;
}

/** The lead's rows, each indented by its depth. */
async function outline(children: RunSummary[], bodies: Record<RunId, EventBody[]>, sources: Partial<Sources> = {}) {
  putRuns([lead, ...children]);
  const transcripts = new Map<RunId, Transcript>();
  for (const { id } of [lead, ...children]) {
    const events = (bodies[id] ?? []).map((body, index) => event(id, index + 1, body));
    invoke.mockResolvedValueOnce({ events, live: [], has_earlier: false });
    const transcript = new Transcript(id, () => {});
    await transcript.load();
    transcripts.set(id, transcript);
  }
  const rows = flatten(lead, {
    asking: children.filter(({ requests }) => requests.length > 0),
    transcriptOf: (run) => transcripts.get(run) as Transcript,
    isOpen: (_, byDefault) => byDefault,
    isHeld: () => false,
    ...sources,
  });
  return rows.map((row) => " ".repeat(row.depth) + describe(row));
}

test("only a group that works in the foreground is open, and a closed one says why it failed", async () => {
  const children = [child("a"), child("b", { background: true }), child("c", { status: "failed" })];
  const rows = await outline(children, { lead: [replied("", "a", "b", "c")], a: called("read"), b: called("unseen") });
  expect(rows).toEqual(["open a", " read", "closed b", "closed c", " failure of c"]);
});

test("more than three groups at work stay closed", async () => {
  const ids = ["a", "b", "c", "d"];
  const rows = await outline(
    ids.map((id) => child(id)),
    { lead: [replied("", ...ids)] },
  );
  expect(rows).toEqual(ids.map((id) => `closed ${id}`));
});

test("older tools fold, except errors and rows that are being read", async () => {
  const a = [..."12345678"].flatMap((call) => called(call, call === "2" ? "failed" : "done"));
  const bodies = { lead: [replied("", "a")], a };
  const latest = [" 4", " 5", " 6", " 7", " 8"];
  expect(await outline([child("a")], bodies)).toEqual(["open a", " 2 folded", " 2", ...latest]);
  const isHeld = (key: string) => key.endsWith("/3");
  expect(await outline([child("a")], bodies, { isHeld })).toEqual(["open a", " 1 folded", " 2", " 3", ...latest]);
});

test("a request shows once: for its call, below its closed group, or else at the end", async () => {
  const requests = [planRequest("ask")];
  const children = [child("a", { requests }), child("b", { requests, background: true }), child("c", { requests })];
  const rows = await outline(children, { lead: [replied("", "a", "b")], a: [replied("", "ask", "next")] });
  expect(rows).toEqual(["open a", " request of a", " next", "closed b", " request of b", "request of c"]);
});
