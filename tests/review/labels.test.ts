import { agent, attempts, BACKGROUND, bash, expect, fail, test, until } from "../support";
import { BYPASS, containing, delegate, finishedTask, numbered, script } from "./steps";

test("a task that was accepted in part shows each part under its own name", async ({ banyan, model }) => {
  const { tasks } = await finishedTask(banyan, model, "echo 1 > wanted; echo 2 > unwanted");
  await tasks("accept", "wanted");
  await tasks("discard");
  const { stdout } = await tasks("show");
  expect(stdout).toContain("Accepted:\n  A wanted (+1 -0)\n\nNot accepted:\n  A unwanted (+1 -0)");
  expect(stdout).toContain("partly accepted, the rest discarded");
});

test("a program that fails before a pipe is shown as failed, with its last lines", async ({ banyan, model }) => {
  const steps = [bash("(seq 50; echo not found; exit 3) | tail -20; echo $?"), bash("yes | head -1; touch made")];
  const job = script(model, "coder", steps);
  const client = await banyan.client();
  const task = await delegate(client, job.prompt);
  const { commands } = await client.review("Result", { run: task.id });
  expect(commands).toMatchObject([
    { exit_code: 3, ending: "exit 3 in a pipe", last_lines: expect.stringMatching(/^45\n.*not found\n0$/s) },
    { exit_code: 0, last_lines: "" },
  ]);
  expect((await job.results())[1]).toBe("y");
});

test("the earlier report stays when a send-back fails", async ({ banyan, model }) => {
  model.always("Begin", agent("coder", "Do it", BACKGROUND), "Ok.").on("Do it", bash("touch new"), "FIRST-REPORT");
  model.on("Once more", attempts(fail(401, "bad key")));
  const client = await banyan.client();
  const task = await delegate(client, "Begin");
  await client.review("SendBack", { run: task.id, comments: [], note: "Once more" });
  await client.run(task.id, { status: "failed" });
  expect((await client.review("Result", { run: task.id })).report?.result).toBe("FIRST-REPORT");
});

test("accepting a new dependency says what to install, and offers to", async ({ banyan, model, project }) => {
  project.commit({
    ".gitignore": "node_modules\n",
    "package.json": { name: "app" },
    "lib/package.json": { name: "lib", version: "1.0.0" },
  });
  banyan.home.write({ ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n" });
  const manifest = JSON.stringify({ name: "app", dependencies: { lib: "file:lib" } });
  const { id, tasks } = await finishedTask(banyan, model, `echo '${manifest}' > package.json`);
  expect((await tasks("accept")).stderr).toContain(`npm install\nTo run that: banyan tasks rebuild ${id}`);
  expect([(await tasks("rebuild")).code, project.has("node_modules/lib/package.json")]).toEqual([0, true]);
  expect((await tasks("show")).stdout).not.toContain("To rebuild");
});

test("the command line undoes one step or one file, and says what is left", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": numbered() });
  const steps = [bash("sed -i '3s/.*/one/' a.txt; touch b"), bash("sed -i '4s/.*/two/' a.txt")];
  await banyan.run(script(model, "coder", steps, {}).prompt, "--permission-mode", "bypassPermissions");
  const [{ id = "" } = {}] = await banyan.json<{ id: string }[]>("tasks", "list");
  const tasks = (verb: string, ...more: string[]) => banyan.cli(["tasks", verb, id, ...more]);
  const [, step = ""] = /^(\d+) .*Bash sed -i '3s/m.exec((await tasks("steps")).stdout) ?? [];

  await tasks("undo", "--step", step, "a.txt");
  expect([project.read("a.txt"), project.has("b")]).toEqual([numbered({ 4: "two" }), true]);
  expect((await banyan.cli(["tasks", "list"])).stdout).toContain("partly undone");
  expect(await tasks("undo", "nope")).toMatchObject({ code: 1, stderr: containing("nope is not among") });
  await tasks("redo");
  expect(project.read("a.txt")).toBe(numbered({ 3: "one", 4: "two" }));
  expect((await banyan.cli(["tasks", "list"])).stdout).not.toContain("undone");
});

test("lines that a forced redo overwrote come back by undoing that step", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": numbered() });
  const job = script(model, "coder", [bash("sed -i '3s/.*/agent/' a.txt")], {});
  await banyan.run(job.prompt, "--permission-mode", "bypassPermissions");
  const [{ id = "" } = {}] = await banyan.json<{ id: string }[]>("tasks", "list");
  const tasks = (verb: string, ...more: string[]) => banyan.cli(["tasks", verb, id, ...more]);
  await tasks("undo");
  project.write({ "a.txt": numbered({ 3: "mine" }) });
  await tasks("redo", "--force");
  expect(project.read("a.txt")).toBe(numbered({ 3: "agent" }));

  const [, redo = ""] = /^(\d+) .*Redo a.txt/m.exec((await tasks("steps")).stdout) ?? [];
  await tasks("undo", "--step", redo);
  expect(project.read("a.txt")).toBe(numbered({ 3: "mine" }));
  expect((await tasks("steps")).stdout.match(/Undo|Redo|Bash/g)).toEqual(["Undo", "Redo", "Undo", "Bash"]);
});

test("a file that the user may have written during a command stays unless it is named", async ({
  banyan,
  model,
  project,
}) => {
  // A command that names sudo is recorded by scans.
  const command = ": sudo; echo agent > both.txt; echo 1 > own.txt; until [ -e ../saved ]; do sleep 0.01; done";
  const job = script(model, "coder", [bash(command)], {});
  const client = await banyan.client();
  await client.start(job.prompt, BYPASS);
  await until("the command's writes", () => project.has("own.txt"));
  project.write({ "both.txt": "user\n" });
  await client.kill();

  const [{ id = "" } = {}] = await banyan.json<{ id: string }[]>("tasks", "list");
  expect((await banyan.cli(["tasks", "undo", id])).stderr).toContain("both.txt stays, since the change may be yours");
  expect(project.read("both.txt")).toBe("user\n");
  await banyan.cli(["tasks", "undo", id, "both.txt"]);
  expect(project.has("both.txt")).toBe(false);
});

test("a tool's folder that a command changed is listed, and can be made anew", async ({ banyan, model, project }) => {
  project.commit({ ".gitignore": "__pycache__\n" }).write({ "__pycache__/a.pyc": "built" });
  model.on("Meddle", bash("mkdir -p __pycache__; echo changed > __pycache__/a.pyc"), "Done.");
  const client = await banyan.client();
  const session = await client.complete("Meddle", BYPASS);
  const run = session.lead;
  const offered = async () => (await client.review("Changes", { run, subtree: true })).rebuilds;
  expect(await offered()).toEqual([{ path: "__pycache__", folder: "", command: "rm -rf ./__pycache__" }]);
  await client.review("Rebuild", { run, path: "__pycache__" });
  expect([await offered(), project.has("__pycache__")]).toEqual([[], false]);
  await client.send(run, "Meddle");
  await client.idle(session);
  expect(await offered()).toHaveLength(1);
});
