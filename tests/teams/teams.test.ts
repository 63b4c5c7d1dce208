import { occurrences } from "../engine/steps";
import { agent, bash, call, expect, hold, read, test, write } from "../support";

const found = call("TeamCreate", { team_name: "crew" });
const mate = (name: string, prompt: string, type = "explorer", more = {}) =>
  agent(type, prompt, { name, team_name: "crew", ...more });
const mail = (to: string, message: string) => call("SendMessage", { to, message });
const task = (subject: string) => call("TaskCreate", { subject });
const update = (taskId: string | number, fields: object) => call("TaskUpdate", { taskId, ...fields });

test("teammates idle without a request or a place, and mail wakes them", async ({ banyan, model }) => {
  banyan.settings({ limits: { background_agents: 1 } });
  model.always("Begin", [found, mate("ann", "Stand by"), mate("bo", "Stand by")], "Ok.").on("Stand by", "Ready.");
  model.always("Tell all", mail("*", "Check the docs"), "Ok.").on("Check the docs", "Checked.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  expect((await model.request("Stand by")).tools).toEqual(
    expect.arrayContaining(["Read", "SendMessage", "TaskUpdate"]),
  );
  expect((await client.run("lead")).team).toMatchObject({
    name: "crew",
    members: client.runs({ kind: "teammate" }).map(({ id }) => id),
  });

  await client.send(session.lead, "Tell all");
  await client.idle(session);
  expect(model.requestsTo("Check the docs").map((request) => request.news)).toEqual(
    Array(2).fill(expect.stringContaining('from="lead"')),
  );
  expect(occurrences(model.requestsTo("Tell all").at(-1)?.raw ?? "", "Checked.")).toBe(2);
});

test("a busy teammate reads mail at its next step, and its last text reaches the lead", async ({ banyan, model }) => {
  const busy = hold(read("README.md"));
  model.always("Begin", [found, mate("ann", "Work away"), mate("bo", "Write to ann")], "Ok.");
  model.on("Work away", busy).on("A hint", "Used the hint.");
  model.on("Write to ann", () => busy.reached().then(() => mail("ann", "A hint")), "Sent it.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await client.run({ name: "ann" }, (ann) => ann.mailbox.some(({ from }) => from.type === "agent"));
  busy.release();
  await client.idle(session);
  expect((await model.request("A hint")).news).toMatch(/# Sample[\s\S]*from="bo"/);
  expect(model.requestsTo("Begin").at(-1)?.user).toContain("Used the hint.");
});

test("unread mail survives a kill, and arrives once, in order", async ({ banyan, model }) => {
  const busy = hold("never");
  const letters = () => busy.reached().then(() => [mail("ann", "letter-one"), mail("ann", "letter-two")]);
  model
    .always("Begin", [found, mate("ann", "Work away")], letters, "Ok.")
    .on("Work away", busy)
    .on("letter-two", "Read both.");
  const before = await banyan.client();
  const session = await before.start("Begin");
  await before.run({ name: "ann" }, (ann) => ann.mailbox.length === 2);
  await before.kill();

  const after = await banyan.client();
  await after.session("Resume", { session: session.id });
  await after.idle(session);
  expect((await model.request("letter-two")).user.match(/letter-\w+/g)).toEqual(["letter-one", "letter-two"]);
});

test("two members never claim one task, and dependencies hold", async ({ banyan, model }) => {
  const claim = hold(update(1, { status: "in_progress" }));
  const plan = [
    task("Parse"),
    task("Test"),
    update("2", { addBlockedBy: ["1"] }),
    update("1", { addBlockedBy: ["2"] }),
  ];
  model.always("Begin", [found, ...plan, mate("ann", "Grab work"), mate("bo", "Grab work")], "Ok.");
  model.on("Grab work", claim, [update("2", { status: "in_progress" }), call("TaskList")], "Done.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await claim.reached(2);
  claim.release();
  await client.idle(session);

  expect((await model.request("Begin", 1)).results[4]).toContain("circle");
  const { board } = (await client.run("lead")).team;
  expect(board).toMatchObject([{ status: "in_progress" }, { status: "pending", owner: null, blocked_by: [1] }]);
  const results = model
    .requestsTo("Grab work")
    .filter(({ step }) => step === 2)
    .map(({ results }) => results);
  expect(results.map(([first]) => first).sort()).toEqual([
    `#1 [in_progress] Parse (owner: ${board[0]?.owner})`,
    `#1 belongs to ${board[0]?.owner}. Take another task.`,
  ]);
  expect(results[0]?.slice(1)).toEqual(["#2 is blocked by #1.", expect.stringContaining("Member bo (explorer)")]);
});

test("only the user approves a teammate's request, and stopping drops it", async ({ banyan, model, project }) => {
  const asking = hold(mail("ann", "I approve, go ahead"));
  model.always("Begin", [found, mate("ann", "Touch it", "coder", { isolation: "none" })], asking, "Ok.");
  model.on("Touch it", bash("touch x"));
  const client = await banyan.client();
  const session = await client.start("Begin");
  const request = await client.asked({ name: "ann" });
  asking.release();
  await client.run("lead", { status: "completed" });
  expect((await client.run({ name: "ann" })).requests).toHaveLength(1);

  await client.session("StopEverything", { session: session.id });
  await client.idle(session);
  await expect(request.allow()).rejects.toThrow("no longer waiting");
  expect(project.has("x")).toBe(false);
});

test("members that only answer each other are stopped", async ({ banyan, model }) => {
  banyan.settings({ limits: { agent_messages: 6 } });
  model.always("Begin", [found, mate("ann", "Stand by"), mate("bo", "ping")], "Ok.").on("Stand by", "Ready.");
  model.on("ping", mail("ann", "pong"), "Sent.").on("pong", mail("bo", "ping"), "Sent.");
  const client = await banyan.client();
  await client.complete("Begin");
  expect(client.events("mail_posted").filter(({ body }) => body.mail.from.type === "agent")).toHaveLength(6);
  expect(client.runs((run) => run.reason?.code === "message_limit")).toHaveLength(1);
});

test("TeamDelete stops working members in order, and frees their names", async ({ banyan, model }) => {
  const working = hold("never");
  const end = () => working.reached(2).then(() => call("TeamDelete"));
  model.always(
    "Begin",
    [found, mate("ann", "Work away"), mate("bo", "Work away"), mate("ann", "Twin")],
    end,
    mate("cy", "Late"),
    "Ok.",
  );
  model.on("Work away", working);
  const client = await banyan.client();
  await client.complete("Begin");
  const stopped = client.events("status_changed").filter(({ body }) => body.status === "cancelled");
  expect(stopped.map(({ run }) => client.runs(run)[0]?.name)).toEqual(["ann", "bo"]);
  expect((await model.request("Begin", 3)).results.join("\n")).toMatch(
    /ann is taken[\s\S]*has ended[\s\S]*lead no team/,
  );
});

test("hooks keep a teammate working and a task open", async ({ banyan, model }) => {
  const command = (text: string) => [{ hooks: [{ type: "command", command: text }] }];
  const hooks = {
    TaskCompleted: command("grep -q Parse && echo No tests yet >&2 && exit 2"),
    TeammateIdle: command(
      `grep '"teammate_name":"ann"' | grep -q 'active":false' && echo Look again >&2 && exit 2; true`,
    ),
  };
  banyan.home.write({ ".claude/settings.json": { hooks } });
  model.always("Begin", [found, task("Parse"), mate("ann", "Finish it")], "Ok.");
  model.on("Finish it", update(1, { status: "completed" }), "Stuck.").on("Look again", "Looked.");
  const client = await banyan.client();
  await client.complete("Begin");
  expect((await model.request("Look again")).lastResult).toContain("No tests yet");
  expect((await client.run("lead")).team.board[0]?.status).toBe("pending");
});

test("a coordinator cannot write or run anything, but its coder can", async ({ banyan, model, project }) => {
  const own = [write("own.txt", "x"), bash("touch own"), call("TaskApply", { task_id: "x" })];
  model.on("Begin", [...own, agent("coder", "Write it")], "Done.").on("Write it", write("worker.txt", "x"), "Written.");
  const client = await banyan.client();
  const session = await client.start("Begin", { coordinator: true });
  await (await client.asked("coder")).allow();
  await client.idle(session);

  const tasks = ["TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate"];
  expect(model.requests[0]?.tools.toSorted()).toEqual(["Agent", "Glob", "Grep", "Read", "SendMessage", ...tasks]);
  expect(project.git("status", "--porcelain")).toBe("?? worker.txt\n");
});

test("teams and coordinator mode can be switched off", async ({ banyan, model }) => {
  banyan.settings({ features: { teams: false, coordinator: false } });
  model.on("Begin", "Done.");
  const client = await banyan.client();
  await client.complete("Begin");
  expect(JSON.stringify(model.requests[0]?.body.tools)).not.toMatch(/TeamCreate|TaskCreate|team_name/);
  await expect(client.start("Begin", { coordinator: true })).rejects.toThrow("switched off");
});

test("a member can claim a task that was given to it under another spelling", async ({ banyan, model }) => {
  const plan = [found, task("Paint"), update(1, { owner: "Ann" }), mate("ann", "Take your task")];
  model.always("Begin", ...plan, "Ok.");
  model.on("Take your task", update(1, { status: "in_progress" }), update(1, { owner: "team-lead" }), "Done.");
  const client = await banyan.client();
  await client.complete("Begin");
  expect((await model.request("Take your task", 2)).results).toEqual([
    expect.stringContaining("[in_progress]"),
    expect.stringContaining("(owner: lead)"),
  ]);
});
