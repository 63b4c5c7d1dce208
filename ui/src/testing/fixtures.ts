import type { Event, EventBody, Outcome, Request, RunId, RunSummary } from "../protocol";

const usage = { input: 0, cache_read: 0, cache_write: 0, output: 0 };

/** A finished agent of the session `s`, unless `fields` say otherwise. It has only what the store and the rows read. */
export function summary(id: RunId, fields: Partial<RunSummary> = {}): RunSummary {
  const defaults: Partial<RunSummary> = { session: "s", seq: 1, kind: "agent", status: "completed", requests: [] };
  return {
    id,
    created_at: 0,
    tool_calls: 0,
    review: {},
    policy: {},
    actions: [],
    ...defaults,
    ...fields,
  } as RunSummary;
}

export const planRequest = (call: string): Request => ({ call, at: 0, ask: { type: "plan", plan: "" } });

export function event(run: RunId, seq: number, body: EventBody): Event {
  return { session: "s", run, seq, at: 0, clipped: false, body };
}

export function replied(text: string, ...callIds: string[]): EventBody {
  const calls = callIds.map((id) => ({ id, name: "Read", input: {} }));
  const turn = { model: "m", text, thinking: "", calls, stop: "done", usage, usd: null, native: null } as const;
  return { type: "replied", began: 0, context_window: null, turn };
}

/** The reply that makes a call, and the call's result. */
export function called(call: string, outcome: Outcome = "done"): EventBody[] {
  const output = { outcome, content: [], detail: null, seen: null };
  return [replied("", call), { type: "tool_finished", call, output }];
}
