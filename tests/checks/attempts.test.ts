import { containing } from "../review/steps";
import { agent, bash, call, expect, hold, test } from "../support";
import { BEND_TEST, BREAK, byModel, FAILING, FIX, kinds, listed, PYTEST, SENT_BACK } from "./steps";

const TASK = "Make half exact";
const LONG_FIX = bash("sed -i 's|//|/|' halves.py; printf '# One.\\n# Two.\\n' >> halves.py");
const plan = (...models: string[]) => ({
  count: models.length,
  models,
  agent: null,
  budget: { usd: null, tokens: null, seconds: null },
});

test("the attempt that passes is applied, and one that tampered ranks below one that fails", async ({
  banyan,
  model,
  project,
}) => {
  project.commit(FAILING);
  byModel(model, TASK, { opus: BEND_TEST, haiku: BREAK, sonnet: FIX });
  model.on(SENT_BACK, "All tests pass.");

  const flags = ["--isolated", "--check", PYTEST, "--attempts", "3", "--model", "opus,haiku,sonnet", "--apply"];
  const { stdout, stderr } = await banyan.run(TASK, ...flags);

  expect(stdout).toMatch(/^Done by claude-sonnet/);
  expect(stderr).toMatch(
    /3 attempts, which are likely to cost about \$.*Attempt 3.*recommended.*Attempt 2.*Attempt 1/s,
  );
  expect(project.git("status", "--short")).toBe(" M halves.py\n");
  expect(project.read("halves.py")).toContain("number / 2");
  const attempts = (await listed(banyan)).filter(({ attempt }) => attempt);
  expect(attempts).toMatchObject([
    { check: "passed", tampered: true, review: "discarded" },
    { check: "failed", review: "discarded" },
    { check: "passed", tampered: false, review: "accepted" },
  ]);
  await banyan.cli(["tasks", "undo", attempts[0]?.id ?? ""]);
  expect((await listed(banyan)).find(({ attempt }) => attempt === 1)?.review).toBe("awaiting");
});

test("when no attempt passes, nothing is applied and the call fails", async ({ banyan, model, project }) => {
  project.commit(FAILING);
  byModel(model, TASK, { opus: BEND_TEST, haiku: BREAK });
  model.on(SENT_BACK, "I give up.");

  const ended = await banyan.cli([
    "run",
    TASK,
    "--check",
    PYTEST,
    "--attempts",
    "2",
    "--model",
    "opus,haiku",
    "--apply",
  ]);

  expect(ended).toMatchObject({ code: 1, stderr: containing("Nothing was applied") });
  expect(project.git("status", "--short")).toBe("");
});

test("attempts on one model send the same first request, and share one budget", async ({ banyan, model, project }) => {
  project.commit(FAILING);
  model.on(TASK, { calls: [{ name: "Bash", input: { command: "ls" } }], usage: { output: 400 } }, "Never sent.");
  const client = await banyan.client();
  const attempts = { ...plan(), count: 3, budget: { usd: null, tokens: 300, seconds: null } };

  await client.complete(TASK, { attempts });

  const first = model.requestsTo(TASK).map(({ raw }) => raw);
  expect(new Set(first).size).toBe(1);
  expect(await client.run({ kind: "attempts" })).toMatchObject({ status: "failed", reason: { code: "budget" } });
});

test("the lead gets the ranking from the Agent tool, and TaskApply takes the best", async ({
  banyan,
  model,
  project,
}) => {
  project.commit(FAILING);
  await banyan.cli(["checks", "set", PYTEST]);
  byModel(model, TASK, { opus: LONG_FIX, sonnet: FIX });
  const apply = ({ lastResult }: { lastResult?: string }) =>
    call("TaskApply", { task_id: /best attempt, task (\w+)/.exec(lastResult ?? "")?.[1] ?? "" });
  model.on("Try twice", agent("coder", TASK, { attempts: 2, model: "opus, sonnet" }), apply, "Applied.");

  await banyan.run("Try twice", "--permission-mode", "acceptEdits");

  expect((await model.request("Try twice", 1)).lastResult).toMatch(/Done by claude-sonnet.*Attempt 2.*Attempt 1/s);
  expect(project.read("halves.py")).toBe("def half(number):\n    return number / 2\n");
  expect((await listed(banyan)).map(({ review }) => review)).toEqual([null, "discarded", "accepted"]);
});

test("code-reviewer breaks a tie that size alone would decide", async ({ banyan, model, project }) => {
  project.commit(FAILING);
  byModel(model, TASK, { opus: LONG_FIX, sonnet: FIX });
  await banyan.run(TASK, "--check", PYTEST, "--attempts", "2", "--model", "opus,sonnet");
  const group = (await listed(banyan))[0]?.id ?? "";
  expect((await banyan.cli(["tasks", "compare", group])).stdout).toMatch(/^Attempt 2/);
  model.on("Attempt 2:", "Its comments help.\n\n**Best attempt:** 1");

  const { stdout } = await banyan.cli(["tasks", "compare", group, "--break-tie"]);

  expect(stdout).toMatch(/^Attempt 1.*recommended/);
  expect((await model.request("Attempt 2:", 0)).user).toMatch(/Make half exact.*Attempt 1:.*\+# One/s);
  await banyan.cli(["tasks", "discard", /task (\w+)/.exec(stdout)?.[1] ?? ""]);
  expect((await banyan.cli(["tasks", "accept-passing"])).stdout).toContain("attempt 2");
  await banyan.cli(["tasks", "undo", /task (\w+)/.exec(stdout)?.[1] ?? ""]);
  expect((await banyan.cli(["tasks", "accept-passing"])).stderr).toContain("Another attempt has been taken");
});

test("a workflow's next step builds on the best attempt", async ({ banyan, model, project }) => {
  const source = `export const meta = { name: "twice", description: "Tries twice" };
const report = await agent("${TASK}", { attempts: 2, model: "haiku,sonnet", label: "fix" });
await agent("Add a note", { fromTask: "fix" });
return report;`;
  project.commit({ ...FAILING, ".claude/workflows/twice.js": source });
  await banyan.cli(["checks", "set", PYTEST]);
  byModel(model, TASK, { haiku: BREAK, sonnet: FIX });
  model.on(SENT_BACK, "I give up.");
  model.on("Add a note", bash("touch note"), "Noted.");

  const ended = await banyan.cli(["--trust", "workflow", "run", "twice"]);

  expect(ended).toMatchObject({ code: 0, stdout: containing("Done by claude-sonnet") });
  await banyan.cli(["tasks", "accept", (await listed(banyan)).at(-1)?.id ?? ""]);
  expect(project.git("status", "--short")).toBe(" M halves.py\n?? note\n");
  expect((await listed(banyan)).find(({ attempt }) => attempt === 1)?.review).toBe("discarded");
});

test("attempts go on after a crash, and accepting one stops those still at work", async ({
  banyan,
  model,
  project,
}) => {
  project.commit(FAILING);
  const slow = hold("Too late.");
  model.on(
    TASK,
    ({ model: id }) => (id.includes("opus") ? LONG_FIX : FIX),
    ({ model: id }) => (id.includes("opus") ? slow : "Done."),
  );
  let client = await banyan.client();
  const session = await client.start(TASK, { checks: [PYTEST], attempts: plan("opus", "sonnet") });
  await slow.reached();
  await client.kill();

  client = await banyan.client();
  await client.open(session.id);
  await client.session("Resume", { session: session.id });
  const done = await client.run({ kind: "agent", status: "completed" });
  const group = done.parent ?? "";
  const { recommended, attempts } = await client.attempts("Ranking", { group });
  expect([recommended, kinds(attempts[0]?.checks)]).toEqual([done.id, ["passes_merged"]]);
  await client.review("Accept", { run: done.id, picks: null });

  await client.run({ id: group, status: "completed" });
  expect((await listed(banyan)).map(({ review }) => review)).toEqual([null, "discarded", "accepted"]);
});

test("a plan that cannot run is refused before a session starts", async ({ banyan, project }) => {
  const client = await banyan.client();
  await expect(client.start(TASK, { attempts: { ...plan(), count: 9 } })).rejects.toThrow("2 to 8");
  await expect(client.start(TASK, { attempts: { ...plan(), count: 2, agent: "nobody" } })).rejects.toThrow("nobody");
  expect(await banyan.json("sessions", "list")).toEqual([]);

  const cost = async (...models: string[]) =>
    (await client.attempts("Estimate", { project: project.root, model: null, plan: plan(...models) })).usd ?? 0;
  expect(await cost("opus", "opus")).toBeGreaterThan(await cost("haiku", "haiku"));
  expect(await cost("haiku", "haiku", "haiku", "haiku")).toBeCloseTo(2 * (await cost("haiku", "haiku")));
});
