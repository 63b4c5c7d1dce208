import { startedTask } from "../engine/steps";
import { JOBS, storedJobs } from "../extensions/steps";
import { call, expect, fail, hold, type ModelRequest, test, until } from "../support";
import { script } from "./steps";

const BIRD = 'return agent("Name a bird", { agentType: "explorer" })';

test("the lead reads the guide, starts a saved workflow, and is woken by its result", async ({ banyan, model }) => {
  banyan.home.write(script("birds", BIRD));
  const bird = hold("A wren.");
  model.on("Begin", call("Workflow"), call("Workflow", { name: "birds" }), "Started.");
  model.on("Name a bird", bird).on("A wren.", "It is a wren.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await model.request("Begin", 2);
  await client.run("lead", { status: "completed" });
  bird.release();
  await client.idle(session);

  const { body, lastResult } = await model.request("Begin", 1);
  expect(lastResult).toMatch(/pipeline\(items[\s\S]*- birds\(\): About birds[\s\S]*- research\(request\)/);
  const spec = (body as { tools: { name: string }[] }).tools.find(({ name }) => name === "Workflow");
  expect(JSON.stringify(spec).length).toBeLessThan(600);
  expect((await model.request("Name a bird")).tools).not.toContain("Workflow");
  expect((await client.session("Report", { run: session.lead }))?.result).toBe("It is a wren.");
});

test("the lead's own script is shown for approval, and the task tools work on it", async ({ banyan, model }) => {
  const bird = hold("Never.");
  const onTask = (name: string, more: object) => async (request: ModelRequest) => {
    await bird.reached();
    return call(name, { task_id: startedTask(request), ...more });
  };
  model.on(
    "Begin",
    call("Workflow", { script: BIRD }),
    onTask("TaskOutput", { block: false }),
    onTask("TaskStop", {}),
    "Done.",
  );
  model.on("Name a bird", bird);
  const client = await banyan.client();
  const session = await client.start("Begin");
  const request = await client.asked("lead");
  expect(request.ask).toMatchObject({ tool: "Workflow", subject: BIRD });
  await request.allow();
  await client.idle(session);

  expect((await model.request("Begin", 2)).lastResult).toContain("0 of the 1 steps");
  expect((await model.request("Begin", 3)).lastResult).toContain("Status: cancelled");
  expect(client.runs().map(({ status }) => status)).toEqual(["completed", "cancelled", "cancelled"]);
});

test("the lead resumes its script with a change", async ({ banyan, model }) => {
  const source = (more: string) => `return [await agent("Name a bird"), await agent("${more}")].join()`;
  const client = await banyan.client();
  const task = async () => (await client.run({ kind: "workflow" })).id;
  const wait = async () => call("TaskOutput", { task_id: await task() });
  const [firstBird, fish] = [hold("wren"), hold("pike")];
  model.on(
    "Begin",
    call("Workflow", { script: source("Name a blunder") }),
    wait,
    async () => call("Workflow", { resumeFromRunId: await task(), script: source("Name a fish") }),
    wait,
    "Done.",
  );
  model.on("Name a bird", firstBird).on("Name a blunder", fail(400)).on("Name a fish", fish);
  const session = await client.start("Begin", { mode: "bypassPermissions" });
  await model.request("Begin", 1);
  firstBird.release();
  await model.request("Begin", 3);
  fish.release();
  await client.idle(session);

  expect((await model.request("Begin", 4)).lastResult).toContain("wren,pike");
  expect(firstBird.requests).toHaveLength(1);
});

test("a folder that is not trusted cannot replace a known workflow, or have its own started unasked", async ({
  banyan,
  model,
  project,
}) => {
  project.write({ ...script("research", "return 1"), ...script("birds", BIRD) });
  model.on("Begin", call("Workflow", { name: "birds" }), "Refused.");
  await banyan.run("Begin");
  expect((await model.request("Begin", 1)).lastResult).toContain("nobody is there to ask");

  const listed = (scope: string) => expect.arrayContaining([expect.objectContaining({ name: "research", scope })]);
  expect(await banyan.json("workflow", "list")).toEqual(listed("built_in"));
  expect((await banyan.cli(["workflow", "run", "project:research"])).stdout).toBe("1\n");
  expect(await banyan.json("--trust", "workflow", "list")).toEqual(listed("project"));
});

test("a job runs a workflow with no turn of the lead, unless it is from a folder that is not trusted", async ({
  banyan,
  model,
  project,
}) => {
  banyan.home.write(script("mine", 'return agent("Name a " + args.kind, { agentType: "explorer" })'));
  project.write(script("theirs", BIRD));
  const job = (prompt: string) => call("CronCreate", { cron: "30 9 1 7 *", prompt });
  model.on("Begin", [job('/workflow mine {"kind": "fish"}'), job("/workflow theirs")], "Scheduled.");
  model.on("Name a fish", "A pike.").always("/workflow theirs", "That needs your approval.");
  await banyan.run("Begin");
  banyan.data.write({ [JOBS]: storedJobs(banyan).map((stored) => ({ ...stored, next_at: 1000 })) });

  const client = await banyan.client();
  await until("the jobs to move on", () => storedJobs(banyan).every(({ next_at }) => next_at > Date.now()));
  const { id } = await client.idle({ id: storedJobs(banyan)[0]?.session ?? "" });

  expect(client.runs({ session: id, kind: "workflow" })).toMatchObject([{ agent: "mine", status: "completed" }]);
  expect(model.requestsTo("/workflow theirs")).not.toEqual([]);
  expect(model.requests.filter(({ user }) => user.includes("/workflow mine"))).toEqual([]);
});

test("a script that throws hands the lead its line and the steps that completed", async ({ banyan, model }) => {
  banyan.home.write(script("faulty", 'await agent("Name a bird", { label: "Bird" });\nthrow new Error("No nest")'));
  const bird = hold("A wren.");
  model
    .on("Begin", call("Workflow", { name: "faulty" }), "Started.")
    .on("Name a bird", bird)
    .on("No nest", "A pity.");
  const client = await banyan.client();
  await client.start("Begin");
  await client.run("lead", { status: "completed" });
  bird.release();
  expect((await model.request("No nest")).news).toMatch(/failed\. Line 3: Error: No nest[\s\S]*- Bird \(task/);
});

test("a plugin's workflow goes by the plugin's name", async ({ banyan }) => {
  banyan.scratch.write({
    "kit/.claude-plugin/plugin.json": { name: "kit" },
    "kit/workflows/echo.mjs": "return args.word ?? args.other",
  });
  banyan.settings({ plugin_folders: [banyan.scratch.path("kit")] });
  expect(await banyan.json("workflow", "list")).toContainEqual(
    expect.objectContaining({
      name: "kit:echo",
      arguments: [expect.objectContaining({ name: "word" }), expect.anything()],
    }),
  );
  expect((await banyan.cli(["workflow", "run", "kit:echo", "--args", '{"word":"hi"}'])).stdout).toBe("hi\n");
});

test("jobs that differ in any argument both run, and equal ones do not pile up", async ({ banyan, model }) => {
  banyan.home.write(script("mine", 'return agent("Name a " + args.kind, { agentType: "explorer" })'));
  const job = (kind: string, minute: number) =>
    call("CronCreate", { cron: `${minute} 9 1 7 *`, prompt: `/workflow mine {"request": "Go", "kind": "${kind}"}` });
  const naming = hold("Named.");
  model.on("Begin", ["fish", "bird", "fish"].map(job), "Scheduled.").on(/Name a \w+/, naming);
  await banyan.run("Begin");
  banyan.data.write({ [JOBS]: storedJobs(banyan).map((stored) => ({ ...stored, next_at: 1000 })) });

  const client = await banyan.client();
  await until("the jobs to move on", () => storedJobs(banyan).every(({ next_at }) => next_at > Date.now()));
  naming.release();
  await client.idle({ id: storedJobs(banyan)[0]?.session ?? "" });

  expect(naming.requests).toHaveLength(2);
});
