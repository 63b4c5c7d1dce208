import { symlinkSync } from "node:fs";
import { BYPASS } from "../engine/steps";
import { agent, BACKGROUND, bash, type Client, call, expect, fork, hold, test, write } from "../support";
import { outcome, play, start, workflows } from "./steps";

const ODD = "Look at `a\\b` and $" + "{danger} \r\n</script>";

/** Each agent of a session, with the agents that had ended when it was dispatched. */
function structure(client: Client, session: string) {
  const ends = client.events("reported").filter((event) => event.session === session);
  const agents = client.runs((run) => run.session === session && ["agent", "fork"].includes(run.kind));
  return agents.map(({ id, agent, description, model, review }) => {
    const began = client.events("started", id)[0]?.seq ?? 0;
    const after = agents.filter((other) => ends.some(({ run, seq }) => run === other.id && seq < began));
    return { agent, description, model, inCopy: review.isolation !== null, after: after.map((it) => it.description) };
  });
}

test("a saved session dispatches the same structure for another request", async ({ banyan, model, project }) => {
  project.commit({ "README.md": "An app" });
  const named = (description: string, more = {}) => ({ description, ...more });
  model.on(
    "Add a dark theme",
    [
      agent("explorer", `Survey styles. ${ODD}`, named("Styles")),
      agent("explorer", "Survey tests", named("Tests", { model: "opus" })),
    ],
    [
      agent("coder", "Add a dark theme. Build it on: the styles are in a.css", named("Build")),
      agent("coder", "Write the manual", named("Manual")),
    ],
    [agent("code-reviewer", "Scrutinise it", named("Review", BACKGROUND)), fork("Ponder it", named("Ponder"))],
    "Waiting.",
  );
  const reviews = [hold("No faults at all."), hold("No faults at all.")];
  model.on("Survey styles", ({ user }) =>
    user.includes("Add a search") ? "a new finding" : "the styles are in a.css",
  );
  model.on("Survey tests", "TESTS-RESULT").on("Ponder it", "Pondered.").on("Write the manual", "Written.");
  model.on(
    "Build it on",
    ({ user }) => write(project.path(user.includes("Add a search") ? "b.txt" : "a.txt"), "x"),
    "Built.",
  );
  model.on("Scrutinise it", ({ user }) => reviews[Number(user.includes("Add a search"))] ?? "");
  model.on("No faults at all.", "All done.");
  const client = await banyan.client();
  const recorded = await client.start("Add a dark theme", BYPASS);
  await client.run("lead", { status: "completed" });
  reviews[0]?.release();
  await client.idle(recorded);

  const saved = await banyan.cli(["workflow", "save", recorded.id, "again"]);
  expect([saved.code, saved.stdout.trim()]).toEqual([0, project.path(".claude/workflows/again.js")]);
  const run = await start(client, "again", { request: "Add a search box" }, BYPASS);
  await client.run({ session: run.session, kind: "fork", status: "completed" });
  reviews[1]?.release();

  expect((await outcome(client, run)).status).toBe("completed");
  expect(structure(client, run.session)).toEqual(structure(client, recorded.id));
  expect(structure(client, run.session).map(({ after }) => after.length)).toEqual([0, 0, 2, 3, 4, 4]);
  const build = model.requestsTo("Build it on").at(-1)?.user;
  expect(build).toMatch(/Add a search box\. Build it on: a new finding[\s\S]*TESTS-RESULT/);
  expect(model.requestsTo("Survey styles").at(-1)?.user).toContain(ODD);
  expect(project.has("b.txt")).toBe(true);
});

test("saving replaces no file, leaves the project by no link, and needs a delegation", async ({
  banyan,
  model,
  project,
}) => {
  model.on("Just chat", "Hello.");
  const client = await banyan.client();
  const { id } = await client.complete("Just chat");
  await expect(workflows(client)("Draft", { session: id, name: "chat" })).rejects.toThrow("started no agent");

  const save = (name: string, for_user: boolean) =>
    workflows(client)("Save", { project: client.project, name, source: "return 1", for_user });
  expect(await save("once", true)).toBe(banyan.home.path(".claude/workflows/once.js"));
  await expect(save("once", true)).rejects.toThrow("exists already");
  await expect(save("research", false)).rejects.toThrow("exists already");
  await expect(save("../up", true)).rejects.toThrow("letters, digits");
  project.write({ ".claude/settings.json": {} });
  symlinkSync(banyan.scratch.path(""), project.path(".claude/workflows"));
  await expect(save("away", false)).rejects.toThrow("leads out of the project");
});

test.for([
  ["stay in copies", false],
  ["reach the project if the lead applied them", true],
] as const)("the changes of a saved chain of tasks %s", async ([, applies], { banyan, model, project }) => {
  project.commit({ "README.md": "An app" });
  const client = await banyan.client();
  const id = async (description: string) => (await client.run({ description })).id;
  const inCopy = (description: string) => ({ description, isolation: "worktree" });
  model.on(
    "Begin",
    agent("coder", "Lay the base", inCopy("Base")),
    async () => agent("coder", "Top it off", { ...inCopy("Top"), from_task: await id("Base") }),
    async () => (applies ? call("TaskApply", { task_id: await id("Top") }) : "Done."),
    "Done.",
  );
  model.on("Lay the base", bash("echo base > a.txt"), "Laid.").on("Top it off", bash("cp a.txt b.txt"), "Topped.");
  const recorded = await client.complete("Begin", BYPASS);
  project.git("clean", "-f");
  await banyan.cli(["workflow", "save", recorded.id, "chain"]);

  const { session } = await play(client, "chain", { request: "Once more" }, BYPASS);

  expect(client.runs({ session, description: "Top" })[0]?.files_changed).toContain("b.txt");
  expect([project.has("a.txt"), project.has("b.txt")]).toEqual([applies, applies]);
});

test("a saved teammate becomes an ordinary step", async ({ banyan, model }) => {
  const mate = agent("explorer", "Scout ahead", { name: "scout", team_name: "crew" });
  model.always("Begin", call("TeamCreate", { team_name: "crew" }), mate, "Waiting.");
  model.on("Scout ahead", "All clear.").always("All clear.", "Good.");
  const client = await banyan.client();
  const recorded = await client.complete("Begin");
  await banyan.cli(["workflow", "save", recorded.id, "crew"]);
  const { result } = await play(client, "crew", { request: "Once more" });
  expect(JSON.parse(result)).toEqual({ explorer1: "All clear." });
});
