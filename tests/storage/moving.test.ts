import { renameSync, rmSync } from "node:fs";
import { containing, finishedTask, script, stageOf } from "../review/steps";
import { bash, expect, test, until } from "../support";
import { Folder } from "../support/project";
import { UNASKED } from "./steps";

test("a waiting agent goes on after the data folder has moved", async ({ banyan, model, project }) => {
  const { id, tasks } = await finishedTask(banyan, model, "echo 1 > first.txt");
  renameSync(banyan.data.root, banyan.home.path("moved"));
  banyan.env.BANYAN_HOME = banyan.home.path("moved");

  model.on("Add the second", bash("cp first.txt second.txt"), "Added.");
  const client = await banyan.client();
  await client.session("Send", { run: id, content: [{ type: "text", text: "Add the second" }] });
  await client.run(id, (run) => run.status === "completed" && run.review.offer?.files === 2);
  await client.quit();
  expect(await tasks("accept")).toMatchObject({ code: 0 });
  expect([project.read("second.txt"), banyan.data.has("")]).toEqual(["1\n", false]);
});

test("a renamed project stays readable, and its work follows it", async ({ banyan, model, project }) => {
  model.on("Rewrite the readme", bash("echo rewritten > README.md"), "Rewritten.");
  await banyan.run("Rewrite the readme", ...UNASKED);
  const [{ id: session = "", lead = "" } = {}] = await banyan.json<{ id: string; lead: string }[]>("sessions", "list");
  await banyan.cli(["tasks", "setup", "true"]);
  const { id } = await finishedTask(banyan, model, "echo 1 > new.txt");
  renameSync(project.root, banyan.home.path("renamed"));
  const renamed = new Folder(banyan.home.path("renamed"));
  const cli = (...args: string[]) => banyan.cli(args, { cwd: renamed.root });

  expect((await cli("sessions", "export", session)).stdout).toContain("Rewritten.");
  expect((await cli("doctor")).stdout).toContain(`Tasks wait in ${project.root}, which is gone`);
  expect(await cli("sessions", "move", "../elsewhere")).toMatchObject({ code: 1, stderr: containing("no session") });
  expect(await cli("sessions", "move", project.root)).toMatchObject({ code: 0, stdout: "Moved 2 sessions.\n" });

  expect(await cli("tasks", "accept", id)).toMatchObject({ code: 0 });
  expect(await cli("tasks", "undo", lead, "--force")).toMatchObject({ code: 0 });
  expect([renamed.read("new.txt"), renamed.read("README.md"), project.has("")]).toEqual(["1\n", "# Sample\n", false]);
  expect((await cli("tasks", "setup")).stdout).toBe("true\n");
  model.on("Where are you?", "Here.");
  await cli("run", "--resume", session, "Where are you?");
  expect((await model.request("Where are you?", 0)).news).toContain(`Your folder: ${renamed.root}`);
});

test("the task of a deleted project can be read and discarded", async ({ banyan, model, project }) => {
  const { id } = await finishedTask(banyan, model, "echo 1 > new.txt");
  rmSync(project.root, { recursive: true });
  const client = await banyan.client([], { cwd: banyan.home.root });
  expect(await client.review("Patch", { run: id })).toContain("+1");
  await expect(client.review("Accept", { run: id, picks: null })).rejects.toThrow("no longer exists");
  await client.review("Discard", { run: id });
  await client.run(id, (run) => stageOf(run) === "discarded");
});

test("a task lands in its package even if that was committed meanwhile", async ({ banyan, model, project }) => {
  const cwd = project.write({ "packages/new/index.js": "" }).path("packages/new");
  await banyan.cli(["run", script(model, "coder", [bash("echo 1 > added.js")]).prompt], { cwd });
  project.commit();
  const [{ id }] = JSON.parse((await banyan.cli(["tasks", "list", "--json"], { cwd })).stdout);
  expect(await banyan.cli(["tasks", "accept", id], { cwd })).toMatchObject({ code: 0 });
  expect(project.git("status", "--short")).toBe("?? packages/new/added.js\n");
});

test("the window opens a hit of a project that has gone, and is shown its new place", async ({ banyan, model }) => {
  const old = banyan.newProject("shop");
  model.on("Count the marmalade", "There are nine jars.");
  await banyan.cli(["run", "Count the marmalade"], { cwd: old.root });
  rmSync(old.root, { recursive: true });
  const [window, desktop] = [await banyan.window(), await banyan.desktop()];
  await window.button("Search").click();
  await window.role("combobox", "Search").type("jars");
  await window.role("option").having("nine jars").click();
  await window.shows(`${old.root} is gone`);
  await window.shows("There are nine jars.");
  await window.screenshot("missing-folder");

  await window.button("Locate folder…").click();
  const isOpen = async () => (await desktop.titles()).includes("Open a project");
  await until("the dialog", isOpen);
  await until("the dialog to close", async () => {
    await desktop.tool("xdotool", "key", "--delay", "200", "alt+Home", "alt+o");
    return !(await isOpen());
  });
  await window.shows(`The project moved from ${old.root} to ${banyan.home.root}.`);
  await window.hides("is gone");
});
