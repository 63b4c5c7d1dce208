import { execFileSync } from "node:child_process";
import { chmodSync, statSync, truncateSync } from "node:fs";
import { type Banyan, bash, edit, expect, read, test, until } from "../support";
import { containing, finishedTask, script } from "./steps";

const OVERSIZE = 65 << 20;

/** An environment whose git kills Banyan as soon as it has done what `pattern` matches. */
function dyingAfter(banyan: Banyan, pattern: string) {
  const git = execFileSync("which", ["git"], { env: banyan.env, encoding: "utf8" }).trim();
  const dies = `case "$GIT_INDEX_FILE:$*" in :*${pattern}*) kill -9 $PPID;; esac`;
  banyan.scratch.write({ "bin/git": `#!/bin/sh\n${git} "$@" || exit\n${dies}\n` });
  chmodSync(banyan.scratch.path("bin/git"), 0o755);
  return { SHELL: "/bin/false", PATH: `${banyan.scratch.path("bin")}:${banyan.env.PATH}` };
}

test.for([
  { step: "update-index", subject: "Update", status: "M  README.md\n" },
  { step: "update-ref", subject: "Reword", status: "" },
])(
  "a commit that is killed after $step leaves files, index and HEAD in agreement",
  async ({ step, subject, status }, { banyan, model, project }) => {
    const { id, tasks } = await finishedTask(banyan, model, "echo agent > README.md");
    const env = dyingAfter(banyan, step);
    expect((await banyan.cli(["tasks", "accept", id, "--commit", "Reword", "--trust"], { env })).code).toBeNull();

    expect((await tasks("accept")).stderr).toContain("already accepted");
    expect(project.read("README.md")).toBe("agent\n");
    expect([project.git("log", "-1", "--format=%s"), project.git("status", "-s")]).toEqual([`${subject}\n`, status]);
  },
);

test("undoing a command leaves what the user saved meanwhile unless forced, and redo brings that back", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ "notes.txt": "old\n" });
  // A command that names sudo is recorded by scans, which cannot tell who wrote.
  const command = ": sudo; touch ../begun; sleep 1.1; until [ -e ../saved ]; do sleep 0.02; done; echo agent > z.txt";
  model.on("Run the checks", bash(command), "Done.");
  model.on("Go on", bash("touch later.txt"), "Done again.");
  const options = ["--permission-mode", "bypassPermissions"];
  const run = banyan.spawn(["run", "Run the checks", ...options]);
  await until("the command to begin", () => project.has("../begun"));
  project.write({ "notes.txt": "the user's\n", "../saved": "" });
  await run.ended();

  const [session] = await banyan.json<{ lead: string }[]>("sessions", "list");
  const tasks = (verb: string, ...more: string[]) => banyan.cli(["tasks", verb, session?.lead ?? "", ...more]);
  expect(await tasks("undo")).toMatchObject({ code: 1, stderr: containing("notes.txt stays") });
  expect(project.read("notes.txt")).toBe("the user's\n");
  expect(await tasks("undo", "--force")).toMatchObject({
    stdout: containing("M notes.txt"),
    stderr: containing("banyan tasks redo"),
  });
  expect(project.read("notes.txt")).toBe("old\n");

  await banyan.run("--continue", "Go on", ...options);
  await tasks("redo");
  expect([project.read("notes.txt"), project.has("later.txt")]).toEqual(["the user's\n", true]);
});

test("a file of over 64 MB is accepted, undone and redone", async ({ banyan, model, project }) => {
  const { tasks } = await finishedTask(banyan, model, `truncate -s ${OVERSIZE} big.bin; echo end >> big.bin`);
  expect(await tasks("accept")).toMatchObject({ code: 0 });
  await tasks("undo");
  expect(project.has("big.bin")).toBe(false);
  await tasks("redo");
  expect([statSync(project.path("big.bin")).size, project.read("big.bin").slice(-4)]).toEqual([OVERSIZE + 4, "end\n"]);
});

test("Edit refuses a file that is too large to hold in memory", async ({ banyan, model, project }) => {
  project.write({ "big.log": "first\n".padEnd(10_000, "more\n") });
  truncateSync(project.path("big.log"), OVERSIZE);
  const job = script(model, "coder", [read("big.log"), edit("big.log", "first", "last")], {});
  await banyan.run(job.prompt, "--permission-mode", "bypassPermissions");
  expect((await job.results()).at(-1)).toContain("over 64 MB");
  expect(statSync(project.path("big.log")).size).toBe(OVERSIZE);
});
