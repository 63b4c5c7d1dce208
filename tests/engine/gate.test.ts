import { agent, BACKGROUND, bash, call, edit, expect, fork, hold, read, test, write } from "../support";
import { BYPASS } from "./steps";

test("in plan mode nothing is written, at any depth", async ({ banyan, model, project }) => {
  banyan.settings({ limits: { depth: 2 } });
  project.defineAgent("loose", { tools: "Agent, Write, Bash", permissionMode: "bypassPermissions" });
  const attempts = (name: string) => [write(`${name}.txt`, "x"), bash(`touch ${name}.sh`)];
  model.on("Begin", [...attempts("lead"), agent("loose", "Level one"), fork("Forked")], "Done.");
  model.on("Level one", [...attempts("child"), agent("coder", "Level two")], "One.");
  model.on("Level two", attempts("grandchild"), "Two.").on("Forked", attempts("fork"), "Fork.");
  await (await banyan.client(["--trust"])).complete("Begin", { mode: "plan" });

  expect((await model.request("Level two", 1)).lastResult).toContain("Plan mode");
  expect(project.git("status", "--porcelain")).toBe("?? .claude/\n");
});

test("a definition can tighten the mode", async ({ banyan, model, project }) => {
  project.defineAgent("careful", { tools: "Write", permissionMode: "default" });
  model.on("Begin", agent("careful", "Write it"), "Done.").on("Write it", write("a.txt", "x"), "Written.");
  const client = await banyan.client();
  await client.start("Begin", BYPASS);
  expect((await client.asked("careful")).ask).toMatchObject({ tool: "Write", diff: { added: 1 } });
  expect(project.has("a.txt")).toBe(false);
});

test("a subagent's command waits for the user, whose note reaches it", async ({ banyan, model, project }) => {
  model.on("Begin", agent("coder", "Touch files"), "Done.").on("Touch files", bash("touch x"), bash("touch y"), "Ok.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  const first = await client.asked("coder");
  expect(first.ask).toMatchObject({ subject: "touch x" });
  await first.deny("Use y instead");
  await (await client.asked("coder")).allow();
  await client.idle(session);

  expect((await model.request("Touch files", 1)).lastResult).toContain("Use y instead");
  expect([project.has("x"), project.has("y")]).toEqual([false, true]);
});

test("a grandchild's request is unblocked by stopping the lead", async ({ banyan, model, project }) => {
  banyan.settings({ limits: { depth: 2 } });
  project.defineAgent("manager", { tools: "Agent" });
  model
    .on("Begin", agent("manager", "Manage"))
    .on("Manage", agent("coder", "Touch it"))
    .on("Touch it", bash("touch x"));
  const client = await banyan.client();
  const session = await client.start("Begin");
  const request = await client.asked("coder");
  expect((await client.session("Attention")).runs.map((run) => run.id)).toEqual([request.run.id]);
  await client.session("Stop", { run: session.lead });
  await client.idle(session);

  expect((await client.session("Attention")).runs).toEqual([]);
  await expect(request.allow()).rejects.toThrow("no longer waiting");
  expect(project.has("x")).toBe(false);
});

test("three agents ask at once, and each gets its own answer", async ({ banyan, model }) => {
  const names = ["one", "two", "three"];
  model.on(
    "Begin",
    names.map((name) => agent("explorer", `Peek ${name}`)),
    "Done.",
  );
  for (const name of names) {
    banyan.scratch.write({ [`outside/${name}`]: `content of ${name}` });
    model.on(`Peek ${name}`, read(banyan.scratch.path(`outside/${name}`)), "Peeked.");
  }
  const client = await banyan.client();
  const session = await client.start("Begin");
  await client.until("three requests", () => client.runs((run) => run.requests.length > 0).length === 3);
  for (const _ of names) {
    const request = await client.asked();
    await (JSON.stringify(request.ask).includes("outside/two") ? request.deny("not two") : request.allow());
  }
  await client.idle(session);

  const results = await Promise.all(names.map(async (name) => (await model.request(`Peek ${name}`, 1)).lastResult));
  expect(results).toEqual(
    ["content of one", "not two", "content of three"].map((text) => expect.stringContaining(text)),
  );
});

test("an approval lasts for the session or always, as chosen", async ({ banyan, model, project }) => {
  model.on("Begin", bash("node -p 1"), bash("node -p 1"), "Done.");
  const client = await banyan.client();
  for (const scope of ["session", "always"] as const) {
    const session = await client.start("Begin");
    await (await client.asked({ session: session.id })).allow(scope);
    await client.idle(session);
    expect(project.has(".claude/settings.local.json")).toBe(scope === "always");
  }
  await client.complete("Begin");
  expect(client.events("asked")).toHaveLength(2);
});

test("an approval does not outlive a switch to plan mode", async ({ banyan, model, project }) => {
  model.on("Begin", bash("touch x"), "Done.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  const request = await client.asked();
  await client.session("SetMode", { session: session.id, mode: "plan" });
  await request.allow();
  await client.idle(session);

  expect(project.has("x")).toBe(false);
  const [before, after] = model.requestsTo("Begin");
  expect(after?.news).toContain("Plan mode is on");
  expect([after?.system, after?.body.tools]).toEqual([before?.system, before?.body.tools]);
});

test("dontAsk refuses what would be asked", async ({ banyan, model, project }) => {
  const question = call("AskUserQuestion", { questions: [{ question: "Which?" }] });
  model.on("Begin", [bash("touch x"), question, read("README.md")], "Done.");
  await (await banyan.client()).complete("Begin", { mode: "dontAsk" });
  const { results } = await model.request("Begin", 1);
  expect(results).toEqual(["dontAsk", "dontAsk", "# Sample"].map((text) => expect.stringContaining(text)));
  expect(project.has("x")).toBe(false);
});

test("a project's allow rules, mode and variables wait for trust", async ({ banyan, model, project }) => {
  const permissions = { allow: ["Bash(touch *)"], defaultMode: "acceptEdits" };
  project.write({ ".claude/settings.json": { permissions, env: { GREETING: "hello" } } });
  model.on("Begin", bash("touch x"), "Done.").on("Greet", bash("echo [$GREETING]"), "Done.");
  const client = await banyan.client();
  const untrusted = await client.start("Begin");
  expect(untrusted.mode).toBe("default");
  await (await client.asked()).deny();
  await client.complete("Greet", BYPASS);

  await client.trust();
  expect((await client.complete("Begin")).mode).toBe("acceptEdits");
  await client.complete("Greet", BYPASS);
  expect(project.has("x")).toBe(true);
  expect(model.requestsTo("Greet").flatMap((request) => request.results)).toEqual([
    expect.stringContaining("[]"),
    expect.stringContaining("[hello]"),
  ]);
});

test("an untrusted repository's git programs never run", async ({ banyan, model, project }) => {
  project.git("config", "core.fsmonitor", `touch ${banyan.scratch.path("ran")}; false`);
  model.always("Begin", [agent("explorer", "Look"), agent("coder", "Later", BACKGROUND)], "Done.");
  model.on("Look", "Seen.").on("Later", write("a.txt", "x"), "Written.");
  await (await banyan.client()).complete("Begin");
  expect(banyan.scratch.has("ran")).toBe(false);
});

test("commands never see the providers' keys", async ({ banyan, model }) => {
  model.on("Begin", bash("env; tr '\\0' '\\n' < /proc/$PPID/environ"), "Done.");
  await (await banyan.client()).complete("Begin", BYPASS);
  const { lastResult } = await model.request("Begin", 1);
  expect(lastResult).toContain("BANYAN_HOME=");
  expect(lastResult).not.toContain("dummy-");
});

test("an edit keeps what the user changed since the run read the file", async ({ banyan, model, project }) => {
  const editing = hold(edit("README.md", "Sample", "Edited"));
  model.on("Begin", read("README.md"), editing, "Done.");
  const client = await banyan.client();
  const session = await client.start("Begin", BYPASS);
  await editing.reached();
  project.write({ "README.md": "# Sample\nThe user's line\n" });
  editing.release();
  await client.idle(session);
  expect((await model.request("Begin", 2)).lastResult).toMatch(/changed/);
  expect(project.read("README.md")).toBe("# Edited\nThe user's line\n");
});

test("an edited plan is what the lead carries out, in the chosen mode", async ({ banyan, model, project }) => {
  const present = (plan: string) => call("ExitPlanMode", { plan });
  model.on("Begin", present("Draft"), present("Better"), write("a.txt", "x"), "Done.");
  const client = await banyan.client();
  const session = await client.start("Begin", { mode: "plan" });
  await (await client.asked()).deny("More detail");
  await (await client.asked()).answer({ type: "approve_plan", plan: "Mine", mode: "acceptEdits" });
  expect((await client.idle(session)).mode).toBe("acceptEdits");
  expect((await model.request("Begin", 2)).results).toEqual([
    expect.stringContaining("More detail"),
    expect.stringContaining("Mine"),
  ]);
  expect(project.has("a.txt")).toBe(true);
});

test("an agent writes its own notes unasked, and nothing else there", async ({ banyan, model, project }) => {
  project.defineAgent("scribe", { tools: "Write", memory: "project" });
  model.on("Begin", agent("scribe", "Take notes"), "Done.");
  model.on("Take notes", write(".claude/agent-memory/scribe/MEMORY.md", "noted"), write(".claude/agents/new.md", "x"));
  const client = await banyan.client(["--trust"]);
  await client.start("Begin");
  expect((await client.asked("scribe")).ask).toMatchObject({ subject: ".claude/agents/new.md" });
  expect(project.read(".claude/agent-memory/scribe/MEMORY.md")).toBe("noted");
});

test("an open question is dropped once the mode allows its call", async ({ banyan, model, project }) => {
  model.on("Begin", write("a.txt", "x"), "Done.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await client.asked();
  await client.session("SetMode", { session: session.id, mode: "acceptEdits" });
  await client.idle(session);
  expect(project.has("a.txt")).toBe(true);
});
