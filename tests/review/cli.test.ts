import { readdirSync } from "node:fs";
import { expect, test, until, write } from "../support";
import { BYPASS, containing, finishedTask, numbered } from "./steps";

test("a run lists what awaits review, and the task commands do the rest", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": numbered() });
  const { id, task, stderr, tasks } = await finishedTask(banyan, model, "sed -i '2s/.*/agent/' a.txt; touch b; false");
  expect(stderr).toContain(`Changes await review:\n  ${id}  coder: A job (2 files, +1 -1)`);
  expect(task).toMatchObject({ kind: "agent", agent: "coder", status: "completed", files_changed: ["a.txt", "b"] });
  expect((await tasks("diff")).stdout).toContain("-line 2\n+agent\n");
  expect((await tasks("show")).stdout).toMatch(/exit 1: sed.*not in its report:\n {2}a\.txt/s);

  await tasks("discard");
  expect(await tasks("accept")).toMatchObject({ code: 1, stderr: expect.stringContaining("set aside") });
  await tasks("undo");
  expect((await tasks("accept", "a.txt")).stdout).toBe("M a.txt (+1 -1)\n");
  expect(project.git("status", "--short")).toBe(" M a.txt\n");
  await tasks("accept");
  expect((await tasks("undo", "--dry-run")).stdout).toContain("-agent\n+line 2\n");
  expect(project.has("b")).toBe(true);
  await tasks("undo");
  expect(project.git("status", "--short")).toBe("");
  await tasks("redo");
  expect(project.git("status", "--short")).toBe(" M a.txt\n?? b\n");
  expect(await banyan.cli(["tasks", "diff", "nope"])).toMatchObject({ code: 1, stdout: "" });
});

test("a conflict fails the accept and names the lines, and a branch keeps the work", async ({
  banyan,
  model,
  project,
}) => {
  const { tasks } = await finishedTask(banyan, model, "echo agent > README.md; touch b");
  project.commit({ "README.md": "user\n" });
  expect(await tasks("accept")).toMatchObject({ code: 1, stderr: expect.stringContaining("user\n=======\nagent") });
  await tasks("accept", "--branch", "later");
  expect([project.git("status", "--short"), project.git("show", "later:README.md")]).toEqual(["", "agent\n"]);
});

test("accepted changes can be committed, and undoing them over later work needs --force", async ({
  banyan,
  model,
  project,
}) => {
  const { tasks } = await finishedTask(banyan, model, "echo agent > README.md");
  await tasks("accept", "--commit", "Reword the README");
  expect([project.git("log", "-1", "--format=%s"), project.git("status", "-s")]).toEqual(["Reword the README\n", ""]);
  project.write({ "README.md": "user\n" });
  expect(await tasks("undo")).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") });
  await tasks("undo", "--force");
  expect(project.read("README.md")).toBe("# Sample\n");
});

test("an accept that is killed halfway is all or nothing at the next start", async ({ banyan, model, project }) => {
  const files = 1500;
  const { id } = await finishedTask(banyan, model, `for n in $(seq ${files}); do echo $n > f$n; done`);
  const written = () => readdirSync(project.root).length - 2;
  const accepting = banyan.spawn(["tasks", "accept", id]);
  await until("the first files", () => written() > 0);
  await accepting.kill();

  await banyan.cli(["sessions", "list"]);
  const { files: waiting } = await banyan.json<{ files: unknown[] }>("tasks", "show", id);
  expect([
    [0, files],
    [files, files],
  ]).toContainEqual([written(), waiting.length]);
});

test("a session is rewound, and the rewind taken back, from the command line", async ({ banyan, model, project }) => {
  model.on("First wish", write("first.txt", "1"), "Granted.").on("Second wish", write("second.txt", "2"), "Granted.");
  const client = await banyan.client();
  const session = await client.complete("First wish", BYPASS);
  await client.send(session.lead, "Second wish");
  await client.idle(session);
  await client.quit();
  const rewind = (...more: string[]) => banyan.cli(["sessions", "rewind", session.id, ...more]);

  expect((await rewind()).stdout).toMatch(/^1 +First wish\n2 +Second wish$/m);
  expect(await rewind("3")).toMatchObject({ code: 1, stderr: containing("has no message 3") });
  expect(await rewind("2")).toMatchObject({ code: 0, stdout: containing("D second.txt") });
  expect([project.has("first.txt"), project.has("second.txt")]).toEqual([true, false]);
  expect((await rewind()).stdout).not.toContain("Second wish");
  await rewind("--take-back");
  expect([project.has("second.txt"), (await rewind()).stdout]).toEqual([true, containing("Second wish")]);
});
