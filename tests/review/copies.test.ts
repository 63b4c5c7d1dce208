import { chmodSync, mkdirSync, statSync } from "node:fs";
import { bash, CLI, call, edit, expect, hold, read, test } from "../support";
import { BYPASS, containing, delegate, finishedTask, script } from "./steps";

const SECRET = "tangerine-4471";
const times = (count: number, file: (index: number) => [string, string]) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => file(index)));

test("generated files are in a copy, and the agent and the reviewer hear which secrets are not", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ ".gitignore": "_version.py\n.env\n" }).write({ "app/_version.py": "VERSION = 7\n", ".env": SECRET });
  const job = script(model, "coder", [bash("cat app/_version.py .env; touch new")]);
  const client = await banyan.client();
  const task = await delegate(client, job.prompt);

  expect((await job.results())[0]).toMatch(/VERSION = 7.*No such file/s);
  const { user } = await model.request(job.cue, 0);
  expect(user).toContain("may hold secrets: .env.");
  expect(user).toContain(`Your folder: ${project.root}\n`);
  expect(user).not.toContain(banyan.data.root);
  expect((await banyan.cli(["tasks", "show", task.id])).stdout).toContain("may hold secrets: .env.");
});

test("what a copy lacked is still said when an undo offers its changes again", async ({ banyan, model, project }) => {
  project.commit({ ".gitignore": ".env\n" }).write({ ".env": SECRET });
  const { tasks } = await finishedTask(banyan, model, "touch new");
  expect([(await tasks("accept", "--commit", "Add")).code, (await tasks("undo")).code]).toEqual([0, 0]);
  const { stdout } = await tasks("show");
  expect(stdout).toContain("may hold secrets: .env.");
  expect(stdout).not.toContain("Its copy");
});

test("a copy offers modes and the removal of an empty folder", async ({ banyan, model, project }) => {
  project.commit({ "run.sh": "", "keys/own": "" });
  mkdirSync(project.path("old/empty"), { recursive: true });
  const look = () => [
    project.has("old"),
    ...["run.sh", "keys"].map((name) => statSync(project.path(name)).mode & 0o777),
  ];
  const before = look();
  const { tasks } = await finishedTask(banyan, model, "chmod 750 run.sh; chmod 700 keys; rm -r old");
  expect((await tasks("accept")).code).toBe(0);
  expect(look()).toEqual([false, 0o750, 0o700]);
  expect((await tasks("undo")).code).toBe(0);
  expect([look(), project.has("old/empty")]).toEqual([before, true]);
});

test("a copy never sees what the user saves later, and the next copy does", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": "first\n", "b.txt": "there\n" });
  const look = "cat a.txt b.txt; git log -1 --format=%s";
  const waiting = hold(bash(look));
  const [early, late] = [script(model, "coder", [waiting]), script(model, "coder", [bash(look)])];
  const client = await banyan.client();
  const working = delegate(client, early.prompt);
  await waiting.reached();
  project.remove("b.txt");
  project.commit({ "a.txt": "second\n" }, "Later");
  await delegate(client, late.prompt);
  waiting.release();
  await working;

  expect((await early.results())[0]).toContain("first\nthere\nUpdate");
  expect((await late.results())[0]).toMatch(/second.*No such file.*Later/s);
});

test("Grep and Glob in a subfolder of a copy honour the ignore files above it", async ({ banyan, model, project }) => {
  project.commit({ ".gitignore": "/src/deep/built.txt\n*.log\n", "src/.gitignore": "!kept.log\n" });
  project.write(Object.fromEntries(["built.txt", "a.log", "kept.log", "x.txt"].map((it) => [`src/deep/${it}`, "hay"])));
  const steps = [call("Grep", { pattern: "hay", path: "src/deep" }), call("Glob", { pattern: "src/deep/*" })];
  const job = script(model, "coder", steps);
  await delegate(await banyan.client(), job.prompt);
  for (const found of await job.results()) {
    expect(found.match(/src\/deep\/\S+/g)?.sort()).toEqual(["src/deep/kept.log", "src/deep/x.txt"]);
  }
});

test("the agent's commit messages are kept for a commit and for a branch", async ({ banyan, model, project }) => {
  const work = 'for part in one two three; do touch $part; git add $part; git commit -qm "Add $part"; done';
  const { id, tasks } = await finishedTask(banyan, model, work);
  const own = "Add one\n\nAdd two\n\nAdd three";

  await tasks("export", banyan.scratch.path("exported"));
  expect(project.git("-C", banyan.scratch.path("exported"), "log", "-1", "--format=%s")).toBe("Add three\n");
  expect(await tasks("export", project.root)).toMatchObject({ code: 1, stderr: containing("already exists") });

  await tasks("accept", "--branch", "parts");
  expect(project.git("log", "-1", "--format=%B", "parts").trim()).toBe(`A job\n\n${own}`);
  await banyan.cli(["tasks", "undo", id]);
  await tasks("accept", "--commit", "Add the parts");
  expect(project.git("log", "-1", "--format=%B").trim()).toBe(`Add the parts\n\n${own}`);
});

test("a tracked file in a folder that cannot be read is left out, with a note", async ({ banyan, model, project }) => {
  project.commit({ "volume/data.txt": "1\n" });
  chmodSync(project.path("volume"), 0);
  const job = script(model, "coder", [bash("touch new; git add -A; git status --short")]);
  const task = await delegate(await banyan.client(), job.prompt);
  expect((await job.results())[0]?.trim()).toBe("A  new");
  expect((await model.request(job.cue, 0)).user).toContain("could not be read: volume.");
  expect(task.files_changed).toEqual(["new"]);
});

test("1,600 packages with their own node_modules work in a copy", async ({ banyan, model, project }) => {
  project.commit({ ".gitignore": "node_modules\n" });
  project.write(times(1600, (index) => [`packages/p${index}/node_modules/dep/index.js`, `module.exports = ${index};`]));
  const job = script(model, "coder", [bash(`cd packages/p1599 && node -p "require('dep')"`)]);
  await delegate(await banyan.client(), job.prompt);
  expect((await job.results())[0]).toContain("1599");
});

test("a file that was read before a large first copy was ready can be edited in it", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ ".gitignore": "many\n.env\n" });
  project.write({ ".env": SECRET, ...times(5001, (index) => [`many/${index}`, ""]) });
  const steps = [read("README.md"), read(".env"), edit("README.md", "Sample", "Edited"), bash("cat README.md")];
  const job = script(model, "coder", steps);
  const task = await delegate(await banyan.client(), job.prompt);

  const [before, secret, , after] = await job.results();
  expect([before, secret, after]).toEqual(["# Sample", "does not exist", "# Edited"].map(containing));
  expect([task.files_changed, project.read("README.md")]).toEqual([["README.md"], "# Sample\n"]);
});

test("with the data folder on an overlay, copies are whole folders and the doctor says so", async ({
  banyan,
  model,
  project,
}) => {
  const { root } = banyan.data;
  const onOverlay = (...args: string[]) =>
    banyan
      .program("bwrap", ["--dev-bind", "/", "/", "--overlay-src", root, "--tmp-overlay", root, CLI, ...args])
      .ended();
  const job = script(model, "coder", [bash(`echo copy > ${project.path("README.md")}; pwd; git status --short`)]);
  await onOverlay("run", job.prompt);
  expect((await job.results())[0]).toContain(`${project.root}\n M README.md`);
  expect(project.git("status", "--short")).toBe("");
  expect((await onOverlay("doctor")).stdout).toContain("Copies are made in full");
});

test("a denied file's bytes are in no snapshot and no copy", async ({ banyan, model, project }) => {
  project.commit({ ".claude/settings.json": { permissions: { deny: ["Read(./private/**)"] } }, "private/key": SECRET });
  const client = await banyan.client();
  model.on("Warm up", bash("touch warm"), "Warm.");
  await client.complete("Warm up", BYPASS);
  const job = script(model, "coder", [bash("echo 1 >> README.md; git commit -qam work; git show --format= --stat")]);
  await delegate(client, job.prompt);

  expect((await job.results())[0]).toContain("1 file changed");
  expect((await banyan.program("grep", ["-rlsF", "--devices=skip", SECRET, banyan.data.root]).ended()).stdout).toBe("");
});
