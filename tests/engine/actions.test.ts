import type { RunAction, RunSummary } from "../../ui/src/protocol";
import { agent, attempts, BACKGROUND, bash, expect, fail, hold, MODELS, test, text } from "../support";
import { BYPASS } from "./steps";

const offers = (action: RunAction) => (run: RunSummary) => run.actions.includes(action);

test("a subagent's actions follow its state, and it needs attention until it is read", async ({ banyan, model }) => {
  const slow = hold(fail(400, "not today"));
  model.always("Begin", agent("explorer", "Study"), "Noted.").on("Study", slow);
  const client = await banyan.client();
  const session = await client.start("Begin");
  await slow.reached();
  const working = await client.run("explorer");
  const run = working.id;
  expect(working).toMatchObject({ actions: ["message", "move_to_background", "stop"], needs_attention: false });

  await client.session("MoveToBackground", { run });
  const moved = await client.run(run, { background: true });
  expect(moved).toMatchObject({ actions: ["message", "stop"], needs_attention: true, in_inbox: false });
  await expect(client.session("MoveToBackground", { run })).rejects.toThrow("Only a subagent at work");

  slow.release();
  const failed = await client.finished(run);
  expect(failed).toMatchObject({ actions: ["message", "retry"], needs_attention: true, in_inbox: true });
  await client.idle(session);
  await client.session("MarkRead", { run });
  expect(await client.run(run, { unread: false })).toMatchObject({ needs_attention: false, in_inbox: false });
  expect((await client.run("lead")).actions).toEqual(["message"]);
  await expect(client.session("Retry", { run: session.lead })).rejects.toThrow("This run completed");
});

test("the setting that forbids background tasks takes the move from a run at work", async ({ banyan, model }) => {
  const slow = hold("Found.");
  model.on("Begin", agent("explorer", "Study"), "Done.").on("Study", slow);
  const client = await banyan.client();
  const session = await client.start("Begin");
  await slow.reached();
  const { id: run } = await client.run("explorer", offers("move_to_background"));

  const settings = await client.setup("Settings");
  settings.features.background_tasks = false;
  await client.setup("SaveSettings", { settings });
  await client.run(run, { actions: ["message", "stop"] });
  await expect(client.session("MoveToBackground", { run })).rejects.toThrow("switched off");
  slow.release();
  await client.idle(session);
});

test("a shell can only be stopped, and after a crash resumed", async ({ banyan, model }) => {
  model.on("Begin", bash("sleep 600", BACKGROUND), "Started.");
  const client = await banyan.client();
  const session = await client.start("Begin", BYPASS);
  await client.finished("lead");
  const { id: run, actions } = await client.run("shell");
  expect(actions).toEqual(["stop"]);
  await expect(client.send(run, "Hello")).rejects.toThrow("shell command");
  await client.kill();

  const { runs } = await (await banyan.client()).open(session.id);
  expect(runs.find(({ id }) => id === run)?.actions).toEqual(["resume", "stop"]);
});

test("a run that waits for its provider can try now", async ({ banyan, model }) => {
  model.on("Begin", attempts(fail(429, "slow down", { "retry-after": "50" }), "Done."));
  const client = await banyan.client();
  const session = await client.start("Begin");
  await client.run("lead", { actions: ["message", "try_now", "stop"] });
  await client.session("Retry", { run: session.lead });
  await client.run("lead", { status: "completed", actions: ["message"] });
});

test("Clear stops the lead and the agents that ask, and no others", async ({ banyan, model, project }) => {
  const slow = hold("Found.");
  model.on("Begin", agent("explorer", "Study", BACKGROUND), agent("coder", "Touch it"));
  model.on("Study", slow).on("Touch it", bash("touch x"));
  const client = await banyan.client();
  const session = await client.start("Begin", { mode: "default" });
  await Promise.all([client.asked("coder"), slow.reached()]);

  await client.session("Clear", { session: session.id });
  slow.release();
  await client.idle(session);
  const ended = client.runs().map(({ agent, status }) => `${agent} ${status}`);
  expect(ended).toEqual(["lead cancelled", "explorer completed", "coder cancelled"]);
  expect(project.has("x")).toBe(false);
});

test("/clear on the command line drops the requests that a session was left with", async ({ banyan, model }) => {
  model.on("Begin", bash("touch x"));
  const client = await banyan.client();
  await client.start("Begin", { mode: "default" });
  await client.asked();
  await client.quit();

  expect(await banyan.run("--continue", "/clear")).toMatchObject({ code: 0 });
  expect(await banyan.json("sessions", "list")).toMatchObject([{ state: "idle" }]);
  expect(model.requests).toHaveLength(1);
});

test("Continue changes all that it is given, or nothing", async ({ banyan, model, project }) => {
  model.on("Begin", "Hello.").on("Go on", "Gone on.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  const fields = { project: project.root, session: null, model: MODELS.chat, mode: "plan", max_usd: null } as const;

  await expect(client.session("Continue", { ...fields, content: text(" ") })).rejects.toThrow("empty");
  expect([client.events("model_changed"), client.events("mode_changed")]).toEqual([[], []]);

  await client.session("Continue", { ...fields, content: text("Go on") });
  expect((await client.idle(session)).mode).toBe("plan");
  expect((await model.request("Go on")).wire).toBe("chat");
});

test("CompactAndWait fails with what prevented the summary", async ({ banyan, model }) => {
  model.on("Begin", "Hello.").on("Write that summary now", fail(401, "wrong key"));
  const client = await banyan.client();
  const { id: session } = await client.complete("Begin");
  await expect(client.session("CompactAndWait", { session, focus: "" })).rejects.toThrow(/Nothing was compacted.*key/s);
});
