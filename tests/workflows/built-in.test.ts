import { BYPASS } from "../engine/steps";
import { expect, hold, read, test, write } from "../support";
import { outcome, play, start } from "./steps";

const ARGS = { request: "Mend the clock" };

test("a built-in workflow names the argument that it lacks", async ({ banyan }) => {
  const { code, stderr } = await banyan.cli(["workflow", "run", "feature"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('needs the argument "request"')]);
  expect(await banyan.json("sessions", "list")).toEqual([]);
});

test("feature explores, plans, implements and reviews", async ({ banyan, model, project }) => {
  project.commit({ "README.md": "A clock" });
  model.on("Find the code", "FOUND").on("Plan the change", "PLANNED");
  model.on("Carry out this plan", write(project.path("clock.txt"), "ticks"), "CHANGED");
  model.on("Review the uncommitted", read(project.path("clock.txt")), ({ lastResult }) => `It ${lastResult}`);
  const client = await banyan.client();

  expect((await play(client, "feature", ARGS, BYPASS)).result).toMatch(/CHANGED[\s\S]*ticks/);
  expect(client.runs({ kind: "agent" }).map(({ phase, agent }) => `${phase} ${agent}`)).toEqual([
    "Explore explorer",
    "Plan plan",
    "Implement coder",
    "Review code-reviewer",
  ]);
  expect((await model.request("Carry out this plan")).user).toMatch(/Mend the clock[\s\S]*PLANNED/);
});

test("research has three researchers at work at once", async ({ banyan, model }) => {
  const researching = hold("A SOURCE");
  model.on("from one angle only", researching).on("Answer from these reports", "THE ANSWER");
  const client = await banyan.client();
  const run = await start(client, "research", ARGS);
  await researching.reached(3);
  researching.release();
  expect((await outcome(client, run)).result).toBe("THE ANSWER");
});

test("implement verifies while its review runs", async ({ banyan, model }) => {
  const review = hold("REVIEWED");
  model.on("Make this change", "CHANGED").on("Review the uncommitted", review).on("Check that the change", "VERIFIED");
  const client = await banyan.client();
  const run = await start(client, "implement", ARGS);
  await client.run("verification", { status: "completed" });
  review.release();
  expect((await outcome(client, run)).result).toMatch(/CHANGED[\s\S]*VERIFIED[\s\S]*REVIEWED/);
});

test("diagnose forks its first step for each cause", async ({ banyan, model, project }) => {
  project.commit({ "log.txt": "SPRING BROKE" });
  const diagnosis = JSON.stringify({ summary: "It stops.", causes: ["The spring", "The dust"] });
  model.on("Reproduce this fault", read(project.path("log.txt")), diagnosis);
  model.on("The cause: The spring", "Proven.").on("The cause: The dust", "Ruled out.");
  const client = await banyan.client();

  expect((await play(client, "diagnose", ARGS)).result).toMatch(
    /It stops[\s\S]*spring\s+Proven[\s\S]*dust\s+Ruled out/,
  );
  const [original, fork] = [await model.request("Reproduce this fault", 1), await model.request("The cause: The dust")];
  expect([fork.system, fork.results]).toEqual([original.system, original.results]);
});
