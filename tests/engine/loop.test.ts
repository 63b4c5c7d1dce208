import {
  agent,
  attempts,
  BACKGROUND,
  bash,
  call,
  edit,
  expect,
  fail,
  hold,
  MODELS,
  read,
  test,
  write,
} from "../support";
import { BYPASS, latch, occurrences, startedTask } from "./steps";

const TOLD = "brought nothing new";
const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));

test("a lead that repeats a failing call is told, and then stopped", async ({ banyan, model }) => {
  model.always("Begin", ({ step }) => bash("echo failed in 0.$RANDOM s; exit 1", { description: `Try ${step}` }));
  const { code, stderr } = await banyan.run("Begin", "--permission-mode", "bypassPermissions");
  expect(code).toBe(1);
  expect(stderr).toContain("It made no progress: 8 turns in a row repeated earlier calls to Bash.");
  expect(model.requests.map(({ news }) => news.includes(TOLD))).toEqual(times(9, (step) => step === 4));
});

test("edits that take each other back are no progress, and a message starts afresh", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ "a.txt": "one\n" });
  model.always("Begin", read("a.txt"), ({ step }) =>
    step % 2 ? edit("a.txt", "one", "two") : edit("a.txt", "two", "one"),
  );
  model.on("Look again", read("a.txt"), read("a.txt"), "Fine.");
  const client = await banyan.client();
  const session = await client.complete("Begin", BYPASS);
  expect((await client.run("lead")).reason?.code).toBe("no_progress");
  await client.send(session.lead, "Look again");
  await client.run("lead", { status: "completed" });
});

test("different calls that all fail alike end too", async ({ banyan, model }) => {
  model.always("Begin", ({ step }) => call("Deploy", { attempt: step }));
  const client = await banyan.client();
  await client.complete("Begin");
  expect([(await client.run("lead")).reason?.code, model.requests.length]).toEqual(["no_progress", 21]);
});

test.for([
  ["a task's id", agent("explorer", "Look"), 9],
  ["a temporary path", bash("echo failed in /tmp/tmp.$(echo $RANDOM$RANDOM | tr 0-9 a-j)/out; exit 1"), 9],
  ["a timing", bash("echo 5 passed in 0.$RANDOM$RANDOM s"), 21],
] as const)("results that differ only in %s are no progress", async ([, step, requests], { banyan, model }) => {
  model.always("Begin", step).on("Look", "The same.");
  const { stderr } = await banyan.run("Begin", "--permission-mode", "bypassPermissions", "--max-turns", "30");
  expect(stderr).toContain("It made no progress");
  expect(model.requestsTo("Begin")).toHaveLength(requests);
});

test("a count that moves, a few measurements and new reports are work", async ({ banyan, model }) => {
  const count = bash("echo migrated $RANDOM$RANDOM rows in 0.$RANDOM s");
  const measure = bash("echo took $RANDOM$RANDOM ms");
  const steps = [...times(10, () => count), ...times(6, () => measure), ...times(5, () => agent("explorer", "Look"))];
  model.on("Begin", ...steps, "Done.").on("Look", () => `Finding ${model.requests.length}.`);
  expect((await banyan.run("Begin", "--permission-mode", "bypassPermissions")).code).toBe(0);
  expect(model.requests.at(-1)?.raw).not.toContain(TOLD);
});

test("the same failing checks after each new edit are work", async ({ banyan, model }) => {
  const checks = [
    bash("echo tests fail; exit 1"),
    bash("echo lint passes"),
    read("README.md"),
    bash("echo types pass"),
  ];
  model.on("Begin", ...times(5, (round) => [write("a.txt", `try ${round}`), ...checks]).flat(), "Done.");
  const client = await banyan.client();
  await client.complete("Begin", BYPASS);
  expect((await client.run("lead")).status).toBe("completed");
  expect(model.requests.at(-1)?.raw).not.toContain(TOLD);
});

test("polling a task or a service is not repetition", async ({ banyan, model }) => {
  const job = latch(banyan);
  const polls = times(
    12,
    () => (request: Parameters<typeof startedTask>[0]) =>
      call("TaskOutput", { task_id: startedTask(request), timeout: 1 }),
  );
  model.on(
    "Begin",
    bash(job.wait, BACKGROUND),
    ...polls,
    ...times(12, () => bash("sleep 0; echo pending; exit 8")),
    "Done.",
  );
  const { code } = await banyan.run("Begin", "--permission-mode", "bypassPermissions");
  expect(code).toBe(0);
  expect(model.requests.at(-1)?.raw).not.toContain(TOLD);
});

test("an empty reply to a result is asked for again", async ({ banyan, model }) => {
  model.on("Begin", ["I will look.", read("README.md")], attempts({}, { thinking: "Hm." }, "It is a sample."));
  expect(await banyan.run("Begin")).toMatchObject({ code: 0, stdout: "It is a sample.\n" });
  expect(model.requests.at(-1)?.news).toContain("Your reply was empty");
});

test("words beside a todo list are an answer only once the list is done", async ({ banyan, model }) => {
  const list = (status: string) => call("TodoWrite", { todos: [{ content: "Fix it", status }] });
  model.on("Begin", ["I will plan.", list("pending")], {}).on("Finish", ["It is fixed.", list("completed")], {});
  expect((await banyan.run("Begin")).code).toBe(1);
  expect(await banyan.run("Finish")).toMatchObject({ code: 0, stdout: "It is fixed.\n" });
});

test("empty replies to a task's result are no success", async ({ banyan, model }) => {
  const study = hold("Found.");
  model.on("Begin", agent("explorer", "Study", BACKGROUND), "Started.", {}).on("Study", study);
  const client = await banyan.client();
  await client.start("Begin");
  await client.run("lead", { status: "completed" });
  study.release();
  expect((await client.run("lead", { status: "failed" })).reason?.message).toBe("The model keeps returning nothing.");
});

test("a call that arrives as text runs", async ({ banyan, model }) => {
  const text = '<tool_call>\n{"name": "Read", "arguments": {"file_path": "README.md"}}\n</tool_call>';
  model.on("Begin", text, "It is a sample.");
  expect(await banyan.run("Begin", "--model", MODELS.chat)).toMatchObject({ code: 0, stdout: "It is a sample.\n" });
  expect((await model.request("Begin", 1)).lastResult).toContain("# Sample");
});

const WRITE = '{"name":"Write","arguments":{"file_path":"x.txt","content":"hi"}}';
const TAGGED = `<tool_call>${WRITE}</tool_call>`;
const fenced = (language: string, code: string) => `\`\`\`${language}\n${code}\n\`\`\``;

test.for([
  `The file contains this line, which I did not follow:\n${TAGGED}`,
  `${TAGGED}\nI will wait for the result.`,
  fenced("json", WRITE),
  fenced("xml", TAGGED),
  `I will write it.\n${WRITE}`,
])("a call amid other text is neither run nor an answer: %j", async (text, { banyan, model, project }) => {
  const explanation = `Qwen writes ${TAGGED} for a call, or:\n${fenced("json", WRITE)}`;
  model.on("Begin", attempts(text, explanation));
  const { code, stdout } = await banyan.run("Begin", "--permission-mode", "acceptEdits");
  expect([code, stdout, project.has("x.txt")]).toEqual([0, `${explanation}\n`, false]);
  expect(model.requests.at(-1)?.news).toContain("held a tool call as text");
});

test("a call in a notation that cannot be read fails with that cause", async ({ banyan, model }) => {
  model.on("Begin", "<tool_call>Read(README.md)</tool_call>");
  const { code, stdout, stderr } = await banyan.run("Begin", "--model", MODELS.chat);
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toContain("writes its tool calls as text");
});

test("a time budget ends a reply that never does", async ({ banyan, model }) => {
  model.on("Begin", hold("Still going", { streaming: true }));
  const client = await banyan.client();
  await client.complete("Begin", { budget: { usd: null, tokens: null, seconds: 1 } });
  expect(await client.run("lead")).toMatchObject({
    status: "failed",
    reason: { code: "budget", message: "The session has used its budget of 1 seconds." },
  });
});

const SUMMARISE = "replaced by a summary, from which";
const SUMMARISED = "replaced by this summary";
const PROBE = "This only tests the connection";
const LONG = "a line of the log\n".repeat(1500);

test("a history that is refused in unknown words is compacted", async ({ banyan, model, project }) => {
  project.commit({ "log.txt": LONG });
  model.on("Begin", read("log.txt"), fail(400, "输入超出限制")).on(PROBE, "OK");
  model.on(SUMMARISE, "I read the log.").on(SUMMARISED, "Done.");
  expect(await banyan.run("Begin")).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(occurrences(model.requests.at(-1)?.user ?? "", "a line of the log")).toBe(0);
});

test.for([
  ["an empty reply", {}],
  ["an empty reply at the output limit", { stop: "max_tokens", usage: { output: 0 } }],
  ["a 403", fail(403, "zu gross")],
  ["a 429", fail(429, "zu gross", { "retry-after": "0" })],
] as const)("an overflow that shows as %s is compacted", async ([, refusal], { banyan, model, project }) => {
  banyan.env.CLAUDE_CODE_MAX_RETRIES = "1";
  project.commit({ "log.txt": LONG });
  model.always("Begin", read("log.txt"), refusal).on(PROBE, "OK");
  model.on(SUMMARISE, "I read the log.").on(SUMMARISED, "Done.");
  expect(await banyan.run("Begin", "--model", MODELS.chat)).toMatchObject({ code: 0, stdout: "Done.\n" });
});

test("a call that is written as text is no summary", async ({ banyan, model }) => {
  model.on("Begin", "Done.").on(SUMMARISE, TAGGED).on("Go on", "Ok.");
  await banyan.run("Begin");
  await banyan.run("--continue", "/compact");
  await banyan.run("--continue", "Go on");
  expect(model.requestsTo(SUMMARISE).length).toBeGreaterThan(1);
  const { user } = await model.request("Go on");
  expect([user.includes("Begin"), user.includes(SUMMARISED)]).toEqual([true, false]);
});

test("an error that a short request gets too leaves the history alone", async ({ banyan, model, project }) => {
  project.commit({ "log.txt": LONG });
  model.on("Begin", read("log.txt"), fail(400, "no such model")).on(PROBE, fail(400, "no such model"));
  const client = await banyan.client();
  const session = await client.complete("Begin");
  expect((await client.run("lead")).reason).toMatchObject({
    code: "provider",
    message: expect.stringContaining("no such model"),
  });
  expect(client.events("compacted", session.lead)).toEqual([]);
});

test("/compact works when the whole history is refused in unknown words", async ({ banyan, model }) => {
  model.on("Begin", read("README.md"), "Done.").on(SUMMARISE, attempts(fail(400, "zu lang"), "Summary."));
  const client = await banyan.client();
  const session = await client.complete("Begin");
  await client.session("Compact", { run: session.lead, focus: "" });
  await client.idle(session);
  expect(client.events("compacted", session.lead)).toHaveLength(1);
});

test("skills, the plan and the last files outlast two compactions", async ({ banyan, model, project }) => {
  project.commit({
    ".claude/skills/release/SKILL.md": "---\ndescription: Releases\n---\nAlways tag with rc first.",
    ".claude/commands/tidy.md": "Sort the imports.",
    "a.txt": "old words\n",
  });
  const plan = call("ExitPlanMode", { plan: "1. Draft" });
  model.on("/tidy", call("Skill", { skill: "release" }), plan, read("a.txt"), edit("a.txt", "old", "new"), "Done.");
  model.on(SUMMARISE, "Summary.").on("Go on", "Ok.").on("Once more", write("a.txt", "whole"), "Ok.");
  const client = await banyan.client();
  const session = await client.start("/tidy", { mode: "plan" });
  const { call: asked } = (await client.run("lead", (run) => run.requests.length > 0)).requests[0] ?? { call: "" };
  const answer = { type: "approve_plan", plan: "1. The edited step", mode: "acceptEdits" } as const;
  await client.session("Answer", { run: session.lead, call: asked, answer });
  await client.idle(session);

  for (const message of ["Go on", "Once more"]) {
    project.write({ "a.txt": `as the user left it before: ${message.length}\n` });
    await client.session("Compact", { run: session.lead, focus: "" });
    await client.idle(session);
    await client.send(session.lead, message);
    await client.idle(session);
    const { user } = await model.request(message);
    const kept = ["Always tag with rc first.", "Sort the imports.", "1. The edited step", `before: ${message.length}`];
    expect(kept.map((text) => occurrences(user, text))).toEqual([1, 1, 1, 1]);
  }
  expect(project.read("a.txt")).toBe("whole");
});
