import { agent, attempts, call, expect, fail, hold, MODELS, read, shaped, test, text, write } from "../support";
import { BYPASS, occurrences } from "./steps";

test("a message during an agent's last request is read, and one completion follows", async ({ banyan, model }) => {
  const last = hold("The findings.");
  model.on("Begin", agent("explorer", "Study"), "Done.").on("Study", last).on("One more thing", "Noted.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await last.reached();
  const explorer = await client.run("explorer");
  await client.send(explorer.id, "One more thing");
  last.release();
  await client.idle(session);

  expect(client.events("reported", explorer.id)).toHaveLength(1);
  expect((await model.request("Begin", 1)).lastResult).toContain("The findings.\n\nNoted.");
});

test("queued messages can be edited and withdrawn until they are read", async ({ banyan, model }) => {
  const busy = hold(read("README.md"));
  model.on("Begin", busy).on("Second draft", "Done.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await busy.reached();
  const run = session.lead;
  await client.send(run, "First draft");
  await client.send(run, "Regretted");
  const [kept = "", regretted = ""] = (await client.run(run, (lead) => lead.mailbox.length === 2)).mailbox.map(
    ({ id }) => id,
  );
  await client.session("EditMail", { run, mail: kept, text: "Second draft" });
  await client.session("WithdrawMail", { run, mail: regretted });
  busy.release();
  await client.idle(session);

  expect((await model.request("Second draft")).raw).not.toMatch(/First draft|Regretted/);
  await expect(client.session("EditMail", { run, mail: kept, text: "Late" })).rejects.toThrow("already read");
});

test("a stopped agent hands over what it has, and its answer once resumed", async ({ banyan, model }) => {
  model.always("Begin", agent("coder", "Fix it"), "Understood.");
  model.on("Fix it", ["The cause is a typo.", write("fix.txt", "x")], hold("never")).on("Finish up", "All fixed.");
  const client = await banyan.client();
  const session = await client.start("Begin", BYPASS);
  await model.request("Fix it", 1);
  const coder = await client.run("coder");
  await client.session("Stop", { run: coder.id });
  const { lastResult } = await model.request("Begin", 1);
  for (const part of ["Status: cancelled", "The cause is a typo.", "Files changed: fix.txt", coder.id]) {
    expect(lastResult).toContain(part);
  }

  await client.idle(session);
  await client.send(coder.id, "Finish up");
  await client.idle(session);
  expect((await model.request("Finish up")).raw).toContain("The cause is a typo.");
  expect(occurrences((await model.request("Begin", 2)).raw, "All fixed.")).toBe(1);
});

test("the lead resumes a finished agent with SendMessage", async ({ banyan, model }) => {
  const followUp = call("SendMessage", { to: "scout", message: "And the tests?" });
  model.always("Begin", agent("explorer", "Study", { name: "scout" }), followUp, "Ok.");
  model.on("Study", "In src.").on("And the tests?", "In spec.");
  await (await banyan.client()).complete("Begin");
  expect((await model.request("And the tests?")).texts("assistant")).toEqual(["In src."]);
  expect(occurrences(model.requestsTo("Begin").at(-1)?.raw ?? "", "In spec.")).toBe(1);
});

test("moving a run to the background frees its parent", async ({ banyan, model }) => {
  const slow = hold("slow finding");
  model.on("Begin", agent("explorer", "Study"), "Meanwhile.", "Got it.").on("Study", slow);
  const client = await banyan.client();
  const session = await client.start("Begin");
  await slow.reached();
  await client.session("MoveToBackground", { run: (await client.run("explorer")).id });
  await client.run("lead", { status: "completed" });
  slow.release();
  await client.idle(session);
  expect(slow.requests).toHaveLength(1);
  expect((await model.request("Begin", 2)).news).toContain("slow finding");
});

test("a failed run is retried from where it ended", async ({ banyan, model }) => {
  model.on("Begin", read("README.md"), attempts(fail(400, "bad day"), "Done."));
  const client = await banyan.client();
  const session = await client.complete("Begin");
  expect((await client.run("lead")).reason).toMatchObject({
    code: "provider",
    message: expect.stringContaining("bad day"),
  });
  await client.session("Retry", { run: session.lead });
  await client.run("lead", { status: "completed" });
  expect(model.requests.map((request) => request.step)).toEqual([0, 1, 1]);
  expect(model.requests[2]?.raw).toBe(model.requests[1]?.raw);
});

test("a stream cut inside a call is requested again, and the cut call never runs", async ({
  banyan,
  model,
  project,
}) => {
  model.on("Begin", attempts(shaped(write("cut.txt", "x"), { cut: true }), write("whole.txt", "x")), "Done.");
  const client = await banyan.client();
  await client.complete("Begin", BYPASS);
  expect([project.has("cut.txt"), project.has("whole.txt")]).toEqual([false, true]);
  expect(client.events("retry_scheduled")).toHaveLength(1);
});

test("a reply cut by the output limit runs no call and goes on", async ({ banyan, model, project }) => {
  model.on("Begin", agent("coder", "Write it"), "Done.");
  model.on("Write it", { text: "First half, ", calls: [write("a.txt", "x")], stop: "max_tokens" }, "second half.");
  await (await banyan.client()).complete("Begin", BYPASS);
  expect(project.has("a.txt")).toBe(false);
  expect((await model.request("Begin", 1)).lastResult).toContain("First half, second half.");
});

test("a new model gets the history without the old one's thinking", async ({ banyan, model }) => {
  model.on("Begin", { thinking: "Private.", text: "First." }).on("Again", "Second.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  await client.session("SetModel", { run: session.lead, model: MODELS.responses, effort: "high" });
  await client.send(session.lead, "Again");
  const request = await model.request("Again");
  expect([request.wire, request.texts("assistant"), request.texts("thinking")]).toEqual(["responses", ["First."], []]);
  expect(
    (await client.run("lead", { status: "completed", model: MODELS.responses }, (run) => run.total.unpriced)).total.usd,
  ).toBeGreaterThan(0);
});

test("a command taken twice does nothing the second time", async ({ banyan, model }) => {
  model.on("Begin", "First.").on("Again", "Second.");
  const client = await banyan.client();
  const start = { type: "Start", project: client.project, content: text("Begin"), options: {} } as const;
  const starts = [0, 1].map(
    () => () => client.execute<{ id: string; lead: string }>({ area: "session", command: start }, "start"),
  );
  const [first, second] = [await starts[0]?.(), await starts[1]?.()];
  expect(second?.id).toBe(first?.id);
  const session = await client.idle({ id: first?.id ?? "" });
  for (const _ of starts) {
    await client.execute(
      { area: "session", command: { type: "Send", run: session.lead, content: text("Again") } },
      "send",
    );
    await client.idle(session);
  }
  expect(model.requests).toHaveLength(2);
});

test("a run that stays silent is marked until it speaks", async ({ banyan, model }) => {
  banyan.settings({ limits: { silence_seconds: 1 } });
  const slow = hold("At last.");
  model.on("Begin", slow);
  const client = await banyan.client();
  await client.start("Begin");
  await client.run("lead", { silent: true });
  slow.release();
  expect((await client.finished("lead")).silent).toBe(false);
});
