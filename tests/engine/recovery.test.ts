import { execFileSync } from "node:child_process";
import { agent, attempts, BACKGROUND, bash, CLI, Client, expect, hold, read, test } from "../support";
import { BYPASS, occurrences } from "./steps";

test("after a kill, an undelivered result arrives once and a working agent goes on", async ({ banyan, model }) => {
  const [talking, slow] = [hold("Meanwhile."), hold("slow finding")];
  model.always("Begin", [agent("explorer", "Quick", BACKGROUND), agent("explorer", "Slow", BACKGROUND)], talking);
  model.on("Quick", () => talking.reached().then(() => "quick finding")).on("Slow", read("README.md"), slow);
  const before = await banyan.client();
  const session = await before.start("Begin");
  await before.run("lead", (lead) => lead.mailbox.some((mail) => mail.from.type === "result"));
  await slow.reached();
  await before.kill();

  const after = await banyan.client();
  const opened = await after.open(session.id);
  expect(opened.session.state).toBe("interrupted");
  expect(opened.runs.map((run) => run.reason?.code ?? run.status)).toEqual(["interrupted", "completed", "interrupted"]);
  talking.release();
  slow.release();
  await after.session("Resume", { session: session.id });
  await after.idle(session);

  const raw = model.requestsTo("Begin").at(-1)?.raw ?? "";
  expect([occurrences(raw, "quick finding"), occurrences(raw, "slow finding")]).toEqual([1, 1]);
  expect(model.requestsTo("Slow").map((request) => request.step)).toEqual([0, 1, 1]);
  expect(model.requestsTo("Quick")).toHaveLength(1);
});

test("commands in flight die with Banyan, and their outcome is unknown", async ({ banyan, model, project }) => {
  const command = (name: string) => `echo once >> ${name}; echo ${name}-ready; sleep 600`;
  model.always("Begin", [bash(command("back"), BACKGROUND), bash(command("front"))], "Checking.");
  const before = await banyan.client();
  const session = await before.start("Begin", BYPASS);
  for (const name of ["back", "front"])
    await before.update("delta", ({ delta }) => delta.text.includes(`${name}-ready`));
  await before.kill();
  await banyan.noStrays();

  const after = await banyan.client();
  await after.session("Resume", { session: session.id });
  await after.idle(session);
  expect(occurrences((await model.request("Begin", 1)).raw, "outcome is unknown")).toBe(2);
  expect([project.read("back"), project.read("front")]).toEqual(["once\n", "once\n"]);
});

test("a pending approval survives a kill, and answering it resumes the tree", async ({ banyan, model, project }) => {
  model.on("Begin", agent("coder", "Touch it"), "Done.").on("Touch it", bash("touch x"), "Touched.");
  const before = await banyan.client();
  const session = await before.start("Begin");
  await before.asked("coder");
  await before.kill();

  const after = await banyan.client();
  await after.open(session.id);
  await (await after.asked("coder")).allow();
  await after.idle(session);
  expect(project.has("x")).toBe(true);
  expect(model.requests).toHaveLength(4);
  expect(after.events("asked")).toEqual([]);
});

test("after quitting, an interrupted agent can be stopped, twice", async ({ banyan, model }) => {
  const working = hold("never");
  model.on("Begin", agent("explorer", "Study"), "It was stopped.").on("Study", working);
  const before = await banyan.client();
  const session = await before.start("Begin");
  await working.reached();
  await before.quit();

  const after = await banyan.client();
  await after.open(session.id);
  const explorer = await after.run("explorer", { status: "pending", activity: null });
  expect(explorer.time.since).toBeNull();
  for (const _ of [1, 2]) await after.session("Stop", { run: explorer.id });
  await after.run("explorer", { status: "cancelled" });
  await after.session("Resume", { session: session.id });
  await after.idle(session);
  expect(working.requests).toHaveLength(1);
  expect((await model.request("Begin", 1)).lastResult).toContain("Status: cancelled");
});

test("a resumed run keeps the prompt and tools that it started with", async ({ banyan, model, project }) => {
  project.defineAgent("scout", { tools: "Read" }, "Old prompt.");
  const working = hold("never");
  model.on("Begin", agent("scout", "Study"), "Done.").on("Study", attempts(working, "Found."));
  const before = await banyan.client();
  const session = await before.start("Begin");
  await working.reached();
  await before.kill();
  project.defineAgent("scout", { tools: "Read, Bash" }, "New prompt.");

  const after = await banyan.client();
  await after.session("Resume", { session: session.id });
  await after.idle(session);
  const [first, second] = model.requestsTo("Study");
  expect(second?.raw).toBe(first?.raw);
});

test("going offline pauses a run, and it goes on by itself", async ({ banyan, model }) => {
  const reply = hold("Done.");
  model.on("Begin", read("README.md"), reply);
  const client = await banyan.client();
  await client.start("Begin");
  await reply.reached();
  await model.stop();
  await client.run("lead", (run) => run.activity?.type === "offline");
  reply.release();
  await model.start();
  expect((await client.finished("lead")).status).toBe("completed");
});

test("a journal that cannot grow pauses work until it can", async ({ banyan, model, project }) => {
  const reply = hold(bash("touch x"));
  model.on("Begin", reply, "Done.");
  // With the signal ignored, a limit on file size fails writes as a full disk does.
  const client = new Client(banyan.program("bash", ["-c", `trap '' XFSZ; exec ${CLI} worker`]), project.root);
  const limit = (size: string) => execFileSync("prlimit", [`--pid=${client.process.child.pid}`, `--fsize=${size}:`]);
  const session = await client.start("Begin", BYPASS);
  await reply.reached();
  limit("1");
  reply.release();
  await client.update("storage_paused", ({ cause }) => cause !== null);
  expect(project.has("x")).toBe(false);

  limit("unlimited");
  await client.update("storage_paused", ({ cause }) => cause === null);
  await client.idle(session);
  expect(project.has("x")).toBe(true);
  expect(model.requests).toHaveLength(2);
});
