import { symlinkSync } from "node:fs";
import { BACKGROUND, bash, expect, test, write } from "../support";
import { BYPASS, delegate, script, stageOf } from "./steps";

test("a copy of a linked worktree has its branch, and is accepted into it", async ({ banyan, model, project }) => {
  const linked = banyan.scratch.path("linked");
  project.git("worktree", "add", "--quiet", linked);
  const job = script(model, "coder", [bash("echo 1 > new && git add new && git commit -qm new && git status -sb")]);
  const client = await banyan.client([], { cwd: linked });
  const task = await delegate(client, job.prompt);
  expect((await job.results())[0]).toContain("## linked");
  await client.review("Accept", { run: task.id, picks: null });
  expect([project.git("-C", linked, "status", "--short"), project.has("new")]).toEqual(["?? new\n", false]);
});

test("a data folder behind a symlink holds copies like any other", async ({ banyan, model, project }) => {
  symlinkSync(banyan.data.root, banyan.scratch.path("link"));
  const client = await banyan.client([], { env: { BANYAN_HOME: banyan.scratch.path("link") } });
  const task = await delegate(client, script(model, "coder", [write("x", "1"), bash("echo 2 > y")]).prompt);
  expect(task.files_changed).toEqual(["x", "y"]);
  await client.review("Accept", { run: task.id, picks: null });
  expect(project.git("status", "--short")).toBe("?? x\n?? y\n");
});

test("a read-only agent's background command and its later ones see each other's writes", async ({ banyan, model }) => {
  const lasting = "cat /tmp/go && echo more >> README.md && mkdir made; echo > /tmp/done";
  const later = "echo > /tmp/go; cat /tmp/done; cat README.md; ls -d made";
  const steps = [bash("mkfifo /tmp/go /tmp/done"), bash(lasting, BACKGROUND), bash(later)];
  const job = script(model, "verification", steps, {});
  model.always(job.cue, ...steps, "Finished.");
  await delegate(await banyan.client(), job.prompt, BYPASS);
  expect((await job.results())[2]).toContain("more\nmade");
});

test("an agent resumed after a discard starts without it, unless it is sent comments", async ({ banyan, model }) => {
  const client = await banyan.client();
  const task = await delegate(client, script(model, "coder", [write("first", "1\n")]).prompt);
  const offered = async () => {
    await client.run(task.id, (run) => run.status === "completed" && stageOf(run) === "awaiting");
    await client.idle({ id: task.session });
    return (await client.review("Result", { run: task.id })).files.map(({ diff }) => diff.path);
  };
  model.on("Next job", write("second", "2\n"), "Finished.");
  model.on("I reviewed your changes", write("third", "3\n"), "Finished.");

  await client.review("Discard", { run: task.id });
  await client.send(task.id, "Next job");
  expect((await model.request("Next job", 1)).raw).toContain("Your earlier changes were discarded");
  expect(await offered()).toEqual(["second"]);

  await client.review("Discard", { run: task.id });
  const comments = [{ path: "second", line: 1, quote: "+2", text: "Add another." }];
  await client.review("SendBack", { run: task.id, comments, note: "" });
  await model.request("I reviewed your changes", 1);
  expect(await offered()).toEqual(["second", "third"]);
});
