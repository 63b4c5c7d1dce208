import { BYPASS, latch } from "../engine/steps";
import { bash, expect, hold, test } from "../support";
import { outcome, play, script, start } from "./steps";

const BOTH = 'return [await agent("Name a bird", { agentType: "explorer" }), await agent("Name a fish")]';
const ASK = { ".claude/settings.json": { permissions: { ask: ["Agent(explorer)", "Agent(general-purpose)"] } } };

test("hooks on Agent block a step, rewrite another, and hear its result", async ({ banyan, model, project }) => {
  const rewrite = JSON.stringify({ hookSpecificOutput: { updatedInput: { prompt: "Name a tree" } } });
  const onAgent = (command: string) => [{ matcher: "Agent", hooks: [{ type: "command", command }] }];
  const hooks = {
    PreToolUse: onAgent(`if grep -q explorer; then echo No birds >&2; exit 2; fi; echo '${rewrite}'`),
    PostToolUse: onAgent(`cat > ${banyan.scratch.path("heard")}`),
  };
  banyan.home.write({ ".claude/settings.json": { hooks } });
  project.write(script("both", BOTH));
  model.on("Name a tree", "An oak.");

  const { code, stdout, stderr } = await banyan.cli(["workflow", "run", "both"]);

  expect([code, JSON.parse(stdout)]).toEqual([0, [null, "An oak."]]);
  expect(stderr).toMatch(/Line 2: Agent explorer cannot start.*No birds/);
  expect(banyan.scratch.read("heard")).toMatch(/Name a tree[\s\S]*An oak|An oak[\s\S]*Name a tree/);
});

test("an ask rule asks before a step, across a restart, and a refused one is asked again on resuming", async ({
  banyan,
  model,
  project,
}) => {
  project.write({ ...ASK, ...script("both", BOTH) });
  model.on("Name a bird", "A wren.").on("Name a fish", "A pike.");
  const first = await banyan.client();
  const run = await start(first, "both");
  const { call, ask } = await first.asked("both");
  expect([ask, model.requests]).toMatchObject([{ tool: "Agent", subject: "explorer" }, []]);
  await first.kill();

  const client = await banyan.client();
  await client.open(run.session);
  await client.session("Answer", { run: run.id, call, answer: { type: "allow", scope: "once" } });
  await client.run("explorer", { status: "completed" });
  const refused = await client.asked("both");
  await refused.deny();
  expect(JSON.parse((await outcome(client, run)).result)).toEqual(["A wren.", null]);

  await client.session("Retry", { run: run.id });
  await client.run(run.id, ({ requests }) => requests.length > 0);
  await refused.allow();
  expect(JSON.parse((await outcome(client, run)).result)).toEqual(["A wren.", "A pike."]);
  expect(model.requests).toHaveLength(2);
});

test("a script that changed in a folder that is not trusted resumes only once approved", async ({
  banyan,
  model,
  project,
}) => {
  project.write(script("shifty", "return 1"));
  const first = await banyan.client();
  const run = await play(first, "shifty");
  await first.quit();
  project.write(script("shifty", 'return agent("Name a fish")'));
  model.on("Name a fish", "A pike.");

  const { code, stderr } = await banyan.cli(["workflow", "resume", run.id]);
  expect([code, stderr, model.requests]).toEqual([1, expect.stringContaining("has changed"), []]);

  const client = await banyan.client();
  await client.session("Retry", { run: run.id });
  const request = await client.asked("shifty");
  expect(request.ask).toMatchObject({ tool: "Workflow", subject: expect.stringContaining("Name a fish") });
  await request.allow();
  expect((await outcome(client, run)).result).toBe("A pike.");
});

test("stopping a workflow stops what its steps left in the background", async ({ banyan, model, project }) => {
  project.write(script("serving", 'return agent("Serve it")'));
  const thinking = hold("Never.");
  model.on("Serve it", bash(latch(banyan).wait, { run_in_background: true }), thinking);
  const client = await banyan.client();
  const run = await start(client, "serving", null, BYPASS);
  await thinking.reached();

  await client.session("Stop", { run: run.id });

  await client.run(run.id, { status: "cancelled" });
  expect(client.runs({ kind: "shell" })).toMatchObject([{ status: "cancelled" }]);
});
