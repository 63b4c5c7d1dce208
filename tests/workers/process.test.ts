import { containing, delegate, script, stageOf } from "../review/steps";
import { agent, BACKGROUND, bash, expect, fork, hold, read, shaped, signal, until, write } from "../support";
import { isTidy, story, test, workerOf } from "./machines";

const APART = { ...BACKGROUND, backend: "process" };

test("an agent in its own process is a run like any other, and its changes await review", async ({
  banyan,
  model,
  project,
}) => {
  project.write({ "draft.txt": "unsaved\n" });
  const long = "word ".repeat(20_000).trim();
  const job = script(model, "coder", [read("draft.txt"), write("long.txt", long), bash("echo b > b.txt")], APART);
  const client = await banyan.client();

  const task = await delegate(client, job.prompt);

  expect(task).toMatchObject({ status: "completed", files_changed: ["b.txt", "long.txt"], tool_calls: 3 });
  expect(task.worker).toMatchObject({ backend: { type: "process" }, hired: null });
  expect(task.own.usage.output).toBeGreaterThan(0);
  expect((await client.session("Context", { run: task.id })).body).toBe((await model.request(job.cue, 3)).raw);
  expect(model.requestsTo(job.prompt).at(-1)?.raw).toContain("await the user's review");
  expect([stageOf(task), project.has("b.txt")]).toEqual(["awaiting", false]);
  await isTidy(banyan);

  model.on("Add c too.", write("c.txt", "c\n"), "Added.");
  await client.send(task.id, "Add c too.");
  await client.idle({ id: task.session });
  expect((await model.request("Add c too.", 0)).raw).toContain("unsaved");
  await client.review("Accept", { run: task.id, picks: null });
  expect(["long.txt", "b.txt", "c.txt"].map((name) => project.read(name))).toEqual([long, "b\n", "c\n"]);
});

test("a killed worker is started again, and repeats no reply and no command", async ({ banyan, model, project }) => {
  const stall = bash("echo once >> count.txt; sleep 600");
  const job = script(model, "coder", [write("a.txt", "a\n"), stall], APART);
  const client = await banyan.client();
  const session = await client.start(job.prompt);
  const { pid } = await workerOf(banyan);
  await until("the command", () => banyan.strays().some(({ command }) => command === "sleep 600"));

  signal(pid, "SIGKILL");
  await client.idle(session);

  const task = await client.run("coder", { status: "completed" });
  expect(await story(client, task.id)).toEqual(["Write", "done", "Bash", "unknown", "Finished."]);
  expect(model.requestsTo(job.cue)).toHaveLength(3);
  await client.review("Accept", { run: task.id, picks: null });
  expect(project.read("count.txt")).toBe("once\n");
});

test.for(["quit", "kill"] as const)(
  "a worker outlives the app's %s, and the app catches up",
  async (end, { banyan, model }) => {
    const first = hold(write("a.txt", "a\n"));
    const job = script(model, "coder", [first, bash("cat a.txt")], APART);
    const before = await banyan.client();
    const session = await before.start(job.prompt);
    await first.reached();
    await before.run("lead", { status: "completed" });
    expect(await before.workers("Working")).toMatchObject([{ agent: "coder" }]);

    const { stderr } = await before[end]();
    expect(stderr.includes("Still working in its own process: coder: A job")).toBe(end === "quit");
    first.release();
    await job.results();
    const after = await banyan.client();
    await after.idle(session);

    const task = await after.run("coder", { status: "completed" });
    expect(await story(after, task.id)).toEqual(["Write", "done", "Bash", "done", "Finished."]);
    expect(model.requestsTo(job.cue)).toHaveLength(3);
    expect(
      model
        .requestsTo(job.prompt)
        .at(-1)
        ?.raw.match(/<task-result id/g),
    ).toHaveLength(1);
    expect(stageOf(task)).toBe("awaiting");
  },
);

test("rules, hooks, approvals and a change of mode bind a worker", async ({ banyan, model, project }) => {
  const hook = (name: string) => [{ hooks: [{ type: "command", command: `echo ${name} >> "$HOME/hooks"` }] }];
  const hooks = { SubagentStart: hook("start"), SubagentStop: hook("stop"), SessionStart: hook("session") };
  banyan.home.write({
    ".claude/settings.json": { hooks, permissions: { deny: ["Bash(rm:*)"], ask: ["Edit(a.txt)"] } },
  });
  const late = hold(write("b.txt", "b\n"));
  const job = script(model, "coder", [bash("rm README.md"), write("a.txt", "a\n"), late], APART);
  const client = await banyan.client();
  const session = await client.start(job.prompt);

  const request = await client.asked("coder");
  await client.session("SetMode", { session: session.id, mode: "plan" });
  await request.deny("Not now");
  await late.reached();
  late.release();
  await client.idle(session);

  const expected = ["Bash", "denied", "Write", "denied", "Write", "denied", "Finished."];
  expect(await story(client, request.run.id)).toEqual(expected);
  expect((await model.request(job.cue, 2)).raw).toContain("Not now");
  expect(banyan.home.read("hooks")).toBe("session\nstart\nstop\n");
  expect(project.has("README.md")).toBe(true);
});

test("stopping a worker ends its command and keeps what it did", async ({ banyan, model }) => {
  const job = script(model, "coder", [["Half done.", write("a.txt", "a\n")], bash("sleep 600")], APART);
  const client = await banyan.client();
  await client.start(job.prompt);
  const { id } = await client.run("coder", ({ activity }) => activity?.type === "tool" && activity.name === "Bash");

  await client.session("Stop", { run: id });

  const task = await client.finished(id);
  expect([task.status, task.reason?.code, stageOf(task)]).toEqual(["cancelled", "stopped_by_user", "awaiting"]);
  expect((await client.session("Report", { run: id }))?.result).toBe("Half done.");
  await banyan.noStrays();
});

test("without the app, a worker keeps to its share of the session's budget", async ({ banyan, model }) => {
  const costly = shaped(read("README.md"), { usage: { input: 300_000 } });
  const first = hold(costly);
  const hooks = { SubagentStop: [{ hooks: [{ type: "command", command: 'touch "$HOME/stopped"' }] }] };
  banyan.home.write({ ".claude/settings.json": { hooks } });
  const job = script(model, "explorer", [first, costly, costly, costly], APART);
  const before = await banyan.client();
  const session = await before.start(job.prompt, { budget: { usd: null, tokens: 1_000_000, seconds: null } });
  await first.reached();
  await before.run("lead", { status: "completed" });
  await before.quit();

  first.release();
  await until("the worker to stop", () => banyan.home.has("stopped"));
  const after = await banyan.client();
  await after.idle(session);

  expect((await after.finished("explorer")).reason?.code).toBe("budget");
  expect(model.requestsTo(job.cue)).toHaveLength(2);
});

test("the call's backend wins over the definition's, and that over the settings'", async ({
  banyan,
  model,
  project,
}) => {
  banyan.settings({ workers: { backend: "process" } });
  project.defineAgent("homebody", { backend: "in-process", tools: "Read" });
  const calls = [
    agent("explorer", "Look one"),
    agent("homebody", "Look two"),
    agent("homebody", "Look three", { backend: "process" }),
    fork("Look four"),
    agent("explorer", "Look five", { backend: "mars" }),
    agent("coder", "Look six", { backend: "process", isolation: "none" }),
  ];
  model.on("Choose.", calls, "Chosen.");
  model.always(/Look (one|two|three|four)/, "Seen.");
  const client = await banyan.client();

  const { lead } = await client.complete("Choose.");

  const backends = client
    .runs({ parent: lead })
    .map(({ agent, worker }) => `${agent} ${worker.backend?.type ?? "here"}`);
  expect(backends).toEqual(["explorer process", "homebody here", "homebody process", "fork here"]);
  const { raw } = await model.request("Choose.", 1);
  expect(raw).toEqual(containing("Known: in-process, process, tmux, iterm2, auto."));
  expect(raw).toEqual(containing("isolation none cannot use the backend process"));
  expect(raw.match(/Seen\./g)).toHaveLength(4);
});

test("a command without a terminal takes over a worker, and refuses what it asks", async ({ banyan, model }) => {
  banyan.home.write({ ".claude/settings.json": { permissions: { ask: ["Edit(a.txt)"] } } });
  const job = script(model, "coder", [write("a.txt", "a\n")], { backend: "process" });
  const client = await banyan.client();
  await client.start(job.prompt);
  await client.asked("coder");
  await client.quit();

  expect(await banyan.run("--continue")).toMatchObject({ code: 0, stdout: "Handed over.\n" });

  expect(await job.results()).toEqual([containing("Nobody is there")]);
  expect(await banyan.json("tasks", "list")).toMatchObject([{ status: "completed" }]);
});
