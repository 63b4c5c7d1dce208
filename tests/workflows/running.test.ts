import { BYPASS } from "../engine/steps";
import { notices } from "../extensions/steps";
import { bash, expect, fail, hold, read, test, write } from "../support";
import { outcome, play, script, start } from "./steps";

test("a script's steps get its arguments, and its result reaches stdout without a turn of the lead", async ({
  banyan,
  model,
  project,
}) => {
  project.write(
    script(
      "count",
      `phase("Count"); log("Counting", args.what);
       const found = await agent("Count the " + args.what, { agentType: "explorer", model: "opus", label: "Tally" });
       return { found, lost: await agent("Break down") };`,
    ),
  );
  model.on("Count the sheep", "Seven.").on("Break down", fail(400, "no such thing"));

  const { code, stdout, stderr } = await banyan.cli(["workflow", "run", "count", "--args", '{"what":"sheep"}']);

  expect([code, JSON.parse(stdout)]).toEqual([0, { found: "Seven.", lost: null }]);
  expect(stderr).toMatch(/Counting sheep[\s\S]*gave no result[\s\S]*Break down.*no such thing/);
  expect(model.requests).toHaveLength(2);
  expect((await model.request("Count the sheep")).model).toContain("opus");
  expect(await banyan.json("tasks", "list")).toEqual(
    expect.arrayContaining([expect.objectContaining({ kind: "workflow", agent: "count", status: "completed" })]),
  );
});

test("an answer is corrected until it fits the schema, and is null if it never does", async ({
  banyan,
  model,
  project,
}) => {
  const schema = JSON.stringify({ type: "object", required: ["n"], properties: { n: { type: "integer" } } });
  project.write(
    script("typed", `return pipeline(["Be good", "Be stubborn"], (it) => agent(it, { schema: ${schema} }))`),
  );
  model.on("Be good", '{"n": "four"}').on("Be stubborn", "No.");
  model.on("want integer", 'Sorry.\n```json\n{"n": 4}\n```').on("holds no JSON", "Still no.");
  const client = await banyan.client();

  expect(JSON.parse((await play(client, "typed")).result)).toEqual([{ n: 4 }, null]);
  expect(client.runs({ kind: "agent" })).toMatchObject([
    { status: "completed", background: false },
    { status: "failed", reason: { message: expect.stringContaining("schema") } },
  ]);
  expect(model.requestsTo("holds no JSON")).toHaveLength(2);
});

test.for([
  ["an endless script", "\nlog(1); while (true) {}", /computed for 3 seconds.*line 3/],
  ["a hungry script", "const all = []; for (;;) all.push(new ArrayBuffer(1e6));", /128 MB of memory/],
  ["a syntax error", "\nlet = = 1", /faulty\.js cannot run\. Line 3: SyntaxError/],
  ["an unknown agent", '\n\nawait agent("Go", { agentType: "nobody" })', /Line 4: There is no agent "nobody"/],
  ["a denied agent", 'await agent("Go", { agentType: "coder" })', /Line 2: Agent coder cannot start/],
  ["a bad schema", 'await agent("Go", { schema: { type: "nothing" } })', /Line 2: The schema is not valid/],
] as const)("%s fails clearly, before any request", async ([, body, message], { banyan, model, project }) => {
  project.write({ ...script("faulty", body), ".claude/settings.json": { permissions: { deny: ["Agent(coder)"] } } });
  const { code, stderr } = await banyan.cli(["workflow", "run", "faulty"]);
  expect([code, stderr, model.requests]).toEqual([1, expect.stringMatching(message), []]);
});

test("steps pass the gate, and a spent budget fails the workflow", async ({ banyan, model, project }) => {
  project.write(script("two", 'await agent("Write it"); await agent("Never asked"); return "done"'));
  model.on("Write it", write(project.path("a.txt"), "a"), { text: "Refused.", usage: { input: 900_000 } });
  const client = await banyan.client();
  const run = await start(client, "two", null, { budget: { usd: null, tokens: 500_000, seconds: null } });
  await (await client.asked("general-purpose")).deny();

  expect(await outcome(client, run)).toMatchObject({ status: "failed", reason: { code: "budget" }, result: "done" });
  expect(project.has("a.txt")).toBe(false);
});

test("writers that run together get copies, which later stages see; a lone one works in place", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({
    "shared.txt": "old",
    ...script(
      "edit",
      `await agent("Make lone");
       return pipeline(["left", "right"], (it) => agent("Make " + it), (_, it) => agent("Check " + it, { agentType: "explorer" }))`,
    ),
  });
  model.on("Make lone", write(project.path("lone.txt"), "lone"), "Made.");
  for (const side of ["left", "right"]) {
    model.on(`Make ${side}`, write(project.path("side.txt"), `the ${side} side`), "Made.");
    model.on(`Check ${side}`, read(project.path("side.txt")), ({ lastResult }) => `${lastResult}`);
  }
  const client = await banyan.client();
  const { result } = await play(client, "edit", null, BYPASS);

  expect(JSON.parse(result)).toEqual([
    expect.stringContaining("the left side"),
    expect.stringContaining("the right side"),
  ]);
  expect([project.has("lone.txt"), project.has("side.txt")]).toEqual([true, false]);
  const offers = client.runs((run) => run.review.offer?.stage.type === "awaiting");
  expect(offers.map((run) => run.description)).toEqual(["Make left", "Make right"]);
  await client.review("Accept", { run: offers[0]?.id ?? "", picks: null });
  expect(project.read("side.txt")).toBe("the left side");
});

test("workflows beyond the limit wait in order, and stopping one stops its steps", async ({
  banyan,
  model,
  project,
}) => {
  banyan.env.BANYAN_MAX_AGENTS = "2";
  banyan.settings({ limits: { workflows: 1 } });
  project.write({
    ...script("wide", 'await pipeline([1, 2, 3], (n) => agent("Hang " + n, { agentType: "explorer" }))'),
    ...script("quick", "log(args)"),
  });
  const hanging = hold("Never.");
  model.on(/Hang \d/, hanging);
  const client = await banyan.client();
  const wide = await start(client, "wide");
  await hanging.reached(2);
  const waiting = [await start(client, "quick", "second"), await start(client, "quick", "third")];
  expect(waiting.map((run) => run.status)).toEqual(["pending", "pending"]);
  expect(client.runs("explorer").map((run) => run.status)).toEqual(["in_progress", "in_progress", "pending"]);

  await client.session("Stop", { run: wide.id });

  for (const run of waiting) expect((await outcome(client, run)).status).toBe("completed");
  expect(notices(client).filter((text) => !text.includes(" "))).toEqual(["second", "third"]);
  expect(client.runs((run) => run.id === wide.id || run.parent === wide.id).map((run) => run.status)).toEqual(
    Array(4).fill("cancelled"),
  );
});

test("a message to a finished step, or to the lead, leaves the workflow's result as it was", async ({
  banyan,
  model,
  project,
}) => {
  project.write(script("one", 'return agent("Name a bird", { agentType: "explorer" })'));
  model.on("Name a bird", "A wren.").on("And another", "A crow.").on("What came of it", "Birds.");
  const client = await banyan.client();
  const run = await play(client, "one");
  await expect(client.send(run.id, "Hello")).rejects.toThrow("is a workflow");
  await client.send((await client.run("explorer")).id, "And another");
  await client.idle({ id: run.session });
  await client.session("Retry", { run: run.id });
  expect((await outcome(client, run)).result).toBe("A wren.");

  await client.send(run.parent ?? "", "What came of it");
  expect((await model.request("What came of it")).user).toMatch(/A wren[\s\S]*A crow/);
});

test("steps that fan out within an item see that item's changes", async ({ banyan, model, project }) => {
  const look = '() => agent("Check it", { agentType: "explorer" })';
  const body = `return pipeline(["left", "right"], (it) => agent("Make " + it), () => parallel([${look}, ${look}]))`;
  project.commit({ "side.txt": "no side", ...script("nested", body) });
  for (const side of ["left", "right"]) model.on(`Make ${side}`, bash(`echo ${side} side > side.txt`), "Made.");
  model.on("Check it", read(project.path("side.txt")), ({ lastResult }) => /\w+ side/.exec(lastResult)?.[0] ?? "?");
  const { result } = await play(await banyan.client(), "nested", null, BYPASS);
  expect(JSON.parse(result)).toEqual([Array(2).fill("left side"), Array(2).fill("right side")]);
});

test("a label that items share means each item's own step, also on resuming", async ({ banyan, model, project }) => {
  const first = '(it) => agent("Study " + it, { agentType: "explorer", label: "Study" })';
  project.write(script("deep", `return pipeline(["ants", "bees"], ${first}, () => agent("Dig", { fork: "Study" }))`));
  model.on(/Study \w+/, "Studied.").on("Dig", ({ user }) => /Study (ants|bees)/.exec(user)?.[1] ?? "?");
  const client = await banyan.client();
  const run = await play(client, "deep");
  await client.session("Retry", { run: run.id });
  const results = [run.result, (await outcome(client, run)).result].map((result) => JSON.parse(result));
  expect([results, model.requests.length]).toEqual([Array(2).fill(["ants", "bees"]), 4]);
});
