import { agent, attempts, BACKGROUND, expect, fail, hold, MODELS, read, shaped, test } from "../support";

const SUMMARISE = "replaced by a summary, from which";
const SUMMARISED = "replaced by this summary";
const OVERFLOW = fail(400, "prompt is too long: 250000 tokens > 200000 maximum");
const tokens = (count: number) => ({ usd: null, tokens: count, seconds: null });
const using = (input: number) => ({ usage: { input, output: 0 } });

test("runaway delegation is stopped by depth and the shared budget", async ({ banyan, model, project }) => {
  banyan.settings({ limits: { depth: 3 } });
  project.defineAgent("splitter", { tools: "Agent" });
  model.always("Split", shaped([agent("splitter", "Split"), agent("splitter", "Split")], using(100)));
  const client = await banyan.client();
  await client.complete("Split", { budget: tokens(1000) });

  // Two leaves run at once, so one request can be in flight when the other uses up the budget.
  expect([10, 11]).toContain(model.requests.length);
  expect((await client.run("lead")).reason?.code).toBe("budget");
  expect(client.runs({ status: "completed" })).toEqual([]);
});

test("a subtree's budget stops it alone, and raising it lets it go on", async ({ banyan, model }) => {
  banyan.settings({ limits: { agent_budget: tokens(150) } });
  const reading = shaped(read("README.md"), using(100));
  model.always("Begin", agent("explorer", "Study"), "Ok.").on("Study", reading, reading, "Found.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  const explorer = await client.run("explorer");
  expect([explorer.reason?.code, (await client.run("lead")).status]).toEqual(["budget", "completed"]);

  await client.session("SetBudget", { run: explorer.id, budget: tokens(100_000) });
  await client.session("Retry", { run: explorer.id });
  await client.idle(session);
  expect((await model.request("Begin", 2)).news).toContain("Found.");
});

test("a time budget ends a run", async ({ banyan, model }) => {
  model.always("Begin", ({ step }) => shaped(read(`${step}.md`), { pace: 60 }));
  const client = await banyan.client();
  await client.complete("Begin", { budget: { usd: null, tokens: null, seconds: 1 } });
  expect((await client.run("lead")).reason?.message).toContain("1 seconds");
});

test("a budget in dollars refuses a model without a price", async ({ banyan, model }) => {
  const client = await banyan.client();
  await client.complete("Begin", { model: MODELS.chat, budget: { usd: 5, tokens: null, seconds: null } });
  expect((await client.run("lead")).reason?.message).toContain("price of openai-chat/scripted is unknown");
  expect(model.requests).toEqual([]);
});

test("a provider's cap on requests holds across sessions", async ({ banyan, model }) => {
  banyan.settings({ models: { providers: { anthropic: { max_requests: 1 } } } });
  const first = hold("One.");
  model.on("First", first).on("Second", "Two.");
  const client = await banyan.client();
  await client.start("First");
  await first.reached();
  const second = await client.start("Second");
  await client.run(second.lead, { activity: { type: "queued" } });
  expect(model.requests).toHaveLength(1);
  first.release();
  await client.run(second.lead, { status: "completed" });
});

test("a 429 shows its wait and holds back other runs too", async ({ banyan, model }) => {
  model.on("First", attempts(fail(429, "slow down", { "retry-after": "2" }), "One.")).on("Second", "Two.");
  const client = await banyan.client();
  const first = await client.start("First");
  await client.run("lead", (run) => run.activity?.type === "retrying");
  await client.complete("Second");
  await client.idle(first);
  const [refused, ...later] = model.requests.map((request) => request.received);
  for (const received of later) expect(received - (refused ?? 0)).toBeGreaterThanOrEqual(1990);
  expect(client.runs().map((run) => run.status)).toEqual(["completed", "completed"]);
});

test("a nearly full history is compacted between steps, and lists live tasks", async ({ banyan, model }) => {
  const study = hold("late finding");
  model.on("Begin", agent("explorer", "Study", BACKGROUND), shaped(read("README.md"), using(190_000)));
  model.on("Study", study).on(SUMMARISE, "I read the README.").always(SUMMARISED, "Going on.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  const after = await model.request(SUMMARISED);
  expect((await model.request(SUMMARISE)).lastResult).toContain("# Sample");
  expect(after.results).toEqual([]);
  expect(after.user).toContain("I read the README.");
  expect(after.user).toContain(`Task ${(await client.run("explorer")).id} (explorer) is still at work`);
  expect(after.user).toContain("- coder:");

  study.release();
  await client.idle(session);
  expect(model.requests.at(-1)?.user).toContain("late finding");
  expect(JSON.stringify(await client.transcript(session.lead))).toContain("# Sample");
});

test("an overflow compacts, and keeps the unanswered message word for word", async ({ banyan, model }) => {
  model.on("Begin", "First.").on("Exact words", attempts(OVERFLOW, "Second.")).on(SUMMARISE, "Summary.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  await client.send(session.lead, "Exact words");
  await client.idle(session);
  expect((await client.run("lead")).status).toBe("completed");
  expect(model.requests.at(-1)?.user).toMatch(/Summary\.[\s\S]*Exact words/);
});

for (const summary of ["Summary.", OVERFLOW]) {
  const outcome = summary === OVERFLOW ? "the summary overflows too" : "it overflows again after compaction";
  test(`tries are bounded when ${outcome}`, async ({ banyan, model }) => {
    model.on("Begin", read("README.md"), OVERFLOW).on(SUMMARISE, summary).on(SUMMARISED, OVERFLOW);
    const client = await banyan.client();
    const session = await client.complete("Begin");
    expect((await client.run("lead")).reason?.code).toBe("context_full");
    expect(model.requests.length).toBeLessThanOrEqual(5);
    expect(JSON.stringify(await client.transcript(session.lead))).toContain("# Sample");
  });
}

test("compacting a finished subagent does not report it again", async ({ banyan, model }) => {
  model.on("Begin", agent("explorer", "Study"), "Done.").on("Study", "Found.").on(SUMMARISE, "Summary.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  const { id } = await client.run("explorer");
  await client.session("Compact", { run: id, focus: "the tests" });
  await client.idle(session);
  expect((await model.request(SUMMARISE)).news).toContain("the tests");
  expect([client.events("compacted", id).length, client.events("reported", id).length]).toEqual([1, 1]);
});

test("a message too long for the model becomes an excerpt and a file", async ({ banyan, model }) => {
  const message = `Begin ${"filler ".repeat(30_000)} the middle ${"filler ".repeat(30_000)} the end`;
  model.on("Begin", (request) => (request.raw.length > 100_000 ? OVERFLOW : "Done."));
  const client = await banyan.client();
  await client.complete(message);
  expect((await client.run("lead")).status).toBe("completed");
  const [, file = ""] = /the end\n\[The whole text is in (.*)\]/.exec(model.requests[1]?.user ?? "") ?? [];
  expect(banyan.data.read(file.slice(banyan.data.root.length))).toBe(message);
});
