import type { UsageShare } from "../../ui/src/protocol";
import { COSTS } from "../../ui/src/testing/costs";
import { agent, expect, MODELS, shaped, test } from "../support";

const costing = (text: string, input: number) => ({ text, usage: { input, output: 0 } });
const figures = (shares: UsageShare[]) =>
  shares.map(({ name, tally }) => [name, tally.requests, tally.usage.input, tally.unpriced]);

test("usage adds up by model and agent, and counts unpriced requests apart", async ({ banyan, model, project }) => {
  model.on(
    "Delegate",
    shaped(agent("general-purpose", "Work on it"), { usage: { input: 1000 } }),
    costing("Done.", 2000),
  );
  model.on("Work on it", costing("Worked.", 4000)).on("Go elsewhere", costing("Gone.", 500));
  const client = await banyan.client();
  const session = await client.complete("Delegate");
  await banyan.cli(["run", "Go elsewhere", "--model", MODELS.chat], { cwd: banyan.newProject("other").root });

  const { period, days } = await client.history("Usage", { project: null, days: 7 });
  expect(days).toHaveLength(7);
  expect(figures(period.models)).toEqual([
    [MODELS.anthropic, 3, 7000, 0],
    [MODELS.chat, 1, 500, 1],
  ]);
  expect(figures(period.agents)).toEqual([
    ["general-purpose", 1, 4000, 0],
    ["lead", 3, 3500, 1],
  ]);

  const own = () => client.history("Usage", { project: project.root, days: 7 });
  const { total } = await client.run(session.lead);
  expect((await own()).period.total).toEqual({
    requests: 3,
    unpriced: 0,
    usage: total.usage,
    usd: expect.closeTo(total.usd, 9),
  });
  await client.session("Delete", { session: session.id });
  expect((await own()).period.total.requests).toBe(0);
});

test("a compaction is charged to the model that wrote it", async ({ banyan, model }) => {
  model.on("Talk", costing("Talked.", 100)).on("keep the heron", costing("A summary.", 900));
  const client = await banyan.client();
  const session = await client.complete("Talk");
  await client.session("Compact", { run: session.lead, focus: "keep the heron" });
  await client.event("compacted");
  await client.idle(session);
  await client.session("SetModel", { run: session.lead, model: MODELS.chat, effort: null });
  const { period } = await client.history("Usage", { project: null, days: 2 });
  expect(figures(period.models)).toEqual([[MODELS.anthropic, 2, 1000, 0]]);
});

test("days are those of the local time zone", async ({ banyan, model }) => {
  model.on("Spend", costing("Spent.", 100));
  const first = await banyan.client();
  await first.complete("Spend");
  const { at } = await first.event("replied");
  // These zones are over a day apart, so they never share a date.
  for (const [TZ, hours] of [["<+1345>-13:45", 13.75] as const, ["<-12>12", -12] as const]) {
    const client = await banyan.client([], { env: { TZ } });
    const { days } = await client.history("Usage", { project: null, days: 3 });
    const busy = days.filter(({ split }) => split.total.requests > 0).map(({ date }) => date);
    expect(busy).toEqual([new Date(at + hours * 3_600_000).toISOString().slice(0, 10)]);
  }
});

test.for(COSTS)("the command line and an export write %d dollars as %s", async ([usd, text], { banyan, model }) => {
  const price = { input: 1, output: 0, cache_read: null, cache_write: null };
  banyan.settings({ models: { facts: { [MODELS.chat]: { price } } } });
  model.on("Begin", { text: "Done.", usage: { input: usd * 1e6, output: 1 } });
  const { stderr } = await banyan.run("Begin", "--model", MODELS.chat);
  const [, session = "", cost] = /Session (\w+) · .* · (.*)/.exec(stderr) ?? [];
  expect(cost).toBe(text);
  expect((await banyan.cli(["sessions", "export", session])).stdout).toContain(` tokens · ${text}`);
});
