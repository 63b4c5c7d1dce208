import { agent, bash, call, expect, hold, read, shaped, test, write } from "../support";
import { BYPASS } from "./steps";

test("a subagent starts empty, with its own prompt, model and tools", async ({ banyan, model, project }) => {
  project.commit({ "port.txt": "port = 8123\n" });
  banyan.env.ANTHROPIC_DEFAULT_HAIKU_MODEL = "claude-haiku-4-5";
  model.on("Secret question", agent("explorer", "Find the port"), "Done.");
  model.on("Find the port", read("port.txt"), "It is set in port.txt.");
  await (await banyan.client()).complete("Secret question");

  const child = await model.request("Find the port");
  expect(child.model).toBe("claude-haiku-4-5");
  expect(child.tools.toSorted()).toEqual(["Bash", "Glob", "Grep", "Read"]);
  expect(child.raw).not.toContain("Secret question");
  expect(child.user).toContain(`Your folder: ${project.root}`);
  expect(child.user).toContain("Mode: default");
  const after = await model.request("Secret question", 1);
  expect(after.lastResult).toContain("It is set in port.txt.");
  expect(after.raw).not.toContain("8123");
});

test("no type means general-purpose, and an unknown one lists the known", async ({ banyan, model }) => {
  model.on("Begin", [call("Agent", { description: "x", prompt: "Any work" }), agent("wizard", "Cast")], "Done.");
  model.on("Any work", "Did it.");
  const client = await banyan.client();
  await client.complete("Begin");

  expect(client.runs().map((run) => run.agent)).toEqual(["lead", "general-purpose"]);
  expect((await model.request("Begin", 1)).lastResult).toMatch(/no agent "wizard".*explorer.*code-reviewer/);
});

test("a deny rule hides a type and refuses it", async ({ banyan, model, project }) => {
  project.write({ ".claude/settings.json": { permissions: { deny: ["Agent(Explore)"] } } });
  model.on("Begin", agent("explorer", "Look"), "Done.");
  const client = await banyan.client();
  await client.complete("Begin");

  const request = await model.request("Begin", 1);
  expect(request.user).toContain("- coder:");
  expect(request.user).not.toContain("- explorer:");
  expect(request.lastResult).toContain("denies");
  expect(client.runs()).toHaveLength(1);
});

test("a tool outside the list is neither offered nor run", async ({ banyan, model, project }) => {
  project.defineAgent("narrow", { tools: "Read, Write, Bash, Agent", disallowedTools: "Write" });
  model.on("Begin", agent("narrow", "Try everything"), "Done.");
  model.on("Try everything", [write("a.txt", "x"), agent("coder", "Deeper")], "Could not.");
  await (await banyan.client()).complete("Begin", BYPASS);

  const request = await model.request("Try everything", 1);
  expect(request.tools).toEqual(["Read", "Bash"]);
  expect(request.results).toEqual([
    expect.stringContaining("no tool named Write"),
    expect.stringContaining("no tool named Agent"),
  ]);
  expect(project.has("a.txt")).toBe(false);
});

test("a raised depth reaches only definitions that name Agent", async ({ banyan, model, project }) => {
  banyan.settings({ limits: { depth: 2 } });
  project.defineAgent("manager", { tools: "Agent" });
  model.on("Begin", [agent("manager", "Level one"), agent("general-purpose", "All tools")], "Done.");
  model.on("Level one", agent("manager", "Level two"), "One.").on("Level two", "Two.").on("All tools", "All.");
  await (await banyan.client()).complete("Begin");

  expect((await model.request("Level one")).tools).toContain("Agent");
  expect((await model.request("Level two")).tools).not.toContain("Agent");
  expect((await model.request("All tools")).tools).not.toContain("Agent");
});

test("reaching the turn limit is a failure that keeps the findings", async ({ banyan, model, project }) => {
  project.defineAgent("brief", { tools: "Read", max_turns: 2 });
  model.on("Begin", agent("brief", "Keep reading"), "Done.");
  model.always("Keep reading", ["Found a clue.", read("README.md")]);
  const client = await banyan.client();
  await client.complete("Begin");

  expect(await client.run("brief")).toMatchObject({ status: "failed", reason: { code: "turn_limit" } });
  expect(model.requestsTo("Keep reading")).toHaveLength(2);
  expect((await model.request("Begin", 1)).lastResult).toMatch(/limit of 2 turns[\s\S]*Found a clue/);
});

test("descendants get the frozen context, and the git status at dispatch", async ({ banyan, model, project }) => {
  project.commit({ "CLAUDE.md": "Indent with tabs.\n" });
  const dispatch = hold(agent("coder", "Look around"));
  model.on("Begin", dispatch, "Done.").on("Look around", "Seen.");
  const client = await banyan.client(["--trust"]);
  const session = await client.start("Begin");
  await dispatch.reached();
  project.write({ "CLAUDE.md": "Indent with spaces.\n", "fresh.txt": "" });
  dispatch.release();
  await client.idle(session);

  const child = await model.request("Look around");
  expect(child.system).toContain("Indent with tabs.");
  expect(child.raw).not.toContain("Indent with spaces.");
  expect(child.system).not.toContain("fresh.txt");
  expect(child.user).toContain("fresh.txt");
});

test("an agent in a copy is told once what git said when the copy was made", async ({ banyan, model, project }) => {
  project.commit({ "port.txt": "8123\n" });
  const dispatch = hold(agent("coder", "Look around", { isolation: "worktree" }));
  model.on("Begin", dispatch, "Done.").on("Look around", write("own.txt", ""), "Seen.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await dispatch.reached();
  project.write({ "fresh.txt": "" });
  dispatch.release();
  await client.idle(session);

  expect((await model.request("Look around")).user).toMatch(/Git when the copy was made:[^<]*\?\? fresh\.txt/);
  expect((await model.request("Look around", 1)).raw.split("fresh.txt")).toHaveLength(2);
});

test("read-only agents run three at once, and their results keep call order", async ({ banyan, model }) => {
  const steps = [0, 1, 2, 3].map((index) => hold(`answer ${index}`));
  model.on(
    "Begin",
    steps.map((_, index) => agent("explorer", `Search ${index}`)),
    "Done.",
  );
  for (const [index, step] of steps.entries()) model.on(`Search ${index}`, step);
  const client = await banyan.client();
  const session = await client.start("Begin");
  await Promise.all(steps.slice(0, 3).map((step) => step.reached()));
  await client.run({ status: "pending", activity: { type: "queued" } });
  expect(steps[3]?.requests).toEqual([]);

  steps[2]?.release();
  await steps[3]?.reached();
  for (const step of steps.toReversed()) step.release();
  await client.idle(session);
  const { results } = await model.request("Begin", 1);
  expect(results.map((result) => result.slice(0, 8))).toEqual(["answer 0", "answer 1", "answer 2", "answer 3"]);
});

test("agents that write take turns, also across sessions", async ({ banyan, model }) => {
  const first = hold("First done.");
  model.on("Session one", agent("coder", "Write first"), "Done.").on("Write first", first);
  model.on("Session two", agent("coder", "Write second"), "Done.").on("Write second", "Second done.");
  const client = await banyan.client();
  await client.start("Session one");
  await first.reached();
  const second = await client.start("Session two");
  await client.run({ session: second.id, agent: "coder", activity: { type: "queued" } });
  expect(model.requestsTo("Write second")).toEqual([]);
  first.release();
  await client.idle(second);
  expect(model.requestsTo("Write second")).toHaveLength(1);
});

test("a parent that waits gives its place to its child", async ({ banyan, model, project }) => {
  banyan.settings({ limits: { depth: 2, foreground_agents: 1 } });
  project.defineAgent("manager", { tools: "Agent, Write" });
  model.on("Begin", agent("manager", "Manage"), "Done.");
  model.on("Manage", agent("coder", "Code it"), write("after.txt", "x"), "Managed.").on("Code it", "Coded.");
  await (await banyan.client()).complete("Begin", BYPASS);
  expect(project.read("after.txt")).toBe("x");
});

test("stopping the lead stops its children and their commands", async ({ banyan, model }) => {
  model.on("Begin", agent("coder", "Run long"));
  model.on("Run long", bash("echo partial; sleep 600"));
  model.on("What happened", "You stopped me.");
  const client = await banyan.client();
  const session = await client.start("Begin", BYPASS);
  await client.update("delta", ({ delta }) => delta.text.includes("partial") && delta.stream.type === "output");
  await client.session("Stop", { run: session.lead });
  await client.idle(session);
  await banyan.noStrays();
  expect(client.runs().map((run) => run.reason?.code)).toEqual(["stopped_by_user", "stopped_by_parent"]);

  await client.send(session.lead, "What happened");
  expect((await model.request("What happened")).lastResult).toContain("Status: cancelled");
});

test("own and total cost add up along the tree", async ({ banyan, model, project }) => {
  const price = { input: 1, output: 0, cache_read: null, cache_write: null };
  banyan.settings({ limits: { depth: 2 }, models: { facts: { "anthropic/claude-sonnet-4-5": { price } } } });
  project.defineAgent("manager", { tools: "Agent" });
  const costing = (dollars: number) => ({ usage: { input: dollars * 1000, output: 0 } });
  model.on("Begin", shaped(agent("manager", "Child work"), costing(1)), { text: "Done.", ...costing(0) });
  model.on("Child work", shaped(agent("plan", "Grand work"), costing(2)), { text: "Child.", ...costing(0) });
  model.on("Grand work", { text: "Grandchild.", ...costing(4) });
  const client = await banyan.client();
  const { runs } = await client.open((await client.complete("Begin")).id);

  const thousandths = (usd: number) => Math.round(usd * 1000);
  expect(runs.map((run) => [thousandths(run.own.usd), thousandths(run.total.usd)])).toEqual([
    [1, 7],
    [2, 6],
    [4, 4],
  ]);
});

test("the context of a run is exactly what it was sent", async ({ banyan, model }) => {
  model.on("Begin", { thinking: "Hmm.", calls: [agent("explorer", "Look")] }, "Done.");
  model.on("Look", read("README.md"), "Seen.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  const bodyOf = async (run: string) => (await client.session("Context", { run })).body;
  expect(await bodyOf(session.lead)).toBe((await model.request("Begin", 1)).raw);
  expect(await bodyOf((await client.run("explorer")).id)).toBe((await model.request("Look", 1)).raw);
});

test("a conclusion is what follows the last real work", async ({ banyan, model }) => {
  const tick = call("TodoWrite", { todos: [] });
  model.on("Begin", agent("general-purpose", "Study"), "Done.");
  const guess = { text: "An early guess", stop: "max_tokens" } as const;
  model.on("Study", guess, ["Let me check.", read("README.md")], ["The finding.", tick], "See above.");
  await (await banyan.client()).complete("Begin");
  expect((await model.request("Begin", 1)).lastResult).toMatch(/^The finding\.\n\nSee above\./);
});

test("a model that returns nothing is asked again, and then fails", async ({ banyan, model }) => {
  model.on("Begin", {});
  const { code, stderr } = await banyan.run("Begin");
  expect([code, stderr]).toEqual([1, expect.stringContaining("returning nothing")]);
  expect(model.requests).toHaveLength(5);
});

test("a project folder that has disappeared is not made anew", async ({ banyan, model, project }) => {
  const writing = hold(write("a.txt", "x"));
  model.on("Begin", writing);
  const client = await banyan.client();
  await client.start("Begin", BYPASS);
  await writing.reached();
  project.remove("");
  writing.release();
  expect((await client.finished("lead")).status).toBe("failed");
  expect(project.has("")).toBe(false);
});
