import { chmodSync } from "node:fs";
import { containing, finishedTask } from "../review/steps";
import { type Banyan, bash, expect, hold, test } from "../support";
import { commands } from "./steps";

test("in a plain clone, git is read and told of, and work is committed, with nothing trusted", async ({
  banyan,
  model,
  project,
}) => {
  project.git("remote", "add", "origin", banyan.scratch.path("upstream"));
  project.git("config", "core.fsmonitor", "false");
  project.git("config", "core.hooksPath", ".husky");
  project.commit({ ".husky/pre-commit": "exit 1\n" }).write({ "notes.txt": "mine\n" });
  const reading = commands(model, "git status --short", "git log --format=%s", "git show --stat");
  expect((await banyan.run(reading.prompt)).stderr).not.toContain("trust");
  expect(await reading.results()).toEqual([containing("?? notes.txt"), containing("Update"), containing("pre-commit")]);
  expect((await model.request(reading.prompt)).system).toContain("Uncommitted changes:\n?? notes.txt");

  const { tasks } = await finishedTask(banyan, model, "echo agent > README.md");
  expect((await tasks("accept", "--commit", "Reword")).code).toBe(0);
  expect(project.git("show", "HEAD:README.md")).toBe("agent\n");
});

/** A program that leaves a mark, and copies its input. */
function marker(banyan: Banyan) {
  banyan.scratch.write({ mark: `#!/bin/sh\ntouch ${banyan.scratch.path("ran")}\ncat "$@" 2>/dev/null\n` });
  chmodSync(banyan.scratch.path("mark"), 0o755);
  return banyan.scratch.path("mark");
}

const NAMINGS: Record<string, (banyan: Banyan, program: string) => unknown> = {
  "core.fsmonitor": ({ project }, program) => project.git("config", "core.fsmonitor", program),
  "filter.own.clean": ({ project }, program) => project.git("config", "filter.own.clean", program),
  "diff.own.textconv": ({ project }, program) => project.git("config", "diff.own.textconv", program),
  "diff.external": ({ project }, program) => project.git("config", "DIFF.External", program),
  "include.path": ({ project }, program) => {
    project.write({ shared: `[filter "own"] clean = ${program}\n` }).git("config", "include.path", "../shared");
  },
  "post-index-change": ({ project }, program) => {
    project.write({ "hooks/post-index-change": `#!/bin/sh\n${program}\n` }).git("config", "core.hooksPath", "hooks");
    chmodSync(project.path("hooks/post-index-change"), 0o755);
  },
  "inner/.git/config": ({ project }, program) => {
    project.write({ "inner/file": "" }).git("init", "--quiet", "inner");
    project.git("-C", "inner", "add", "file");
    project.git("-C", "inner", "commit", "--quiet", "--message", "First");
    project.git("add", "inner");
    project.git("-C", "inner", "config", "core.fsmonitor", program);
  },
};

for (const [name, arrange] of Object.entries(NAMINGS)) {
  test(`a program in ${name} runs only once it is trusted`, async ({ banyan, model, project }) => {
    project.commit({ ".gitattributes": "*.md filter=own diff=own\n" });
    arrange(banyan, marker(banyan));
    project.write({ "README.md": "# Simple\n" });
    const reading = commands(model, "git status", "git diff");
    await banyan.run(reading.prompt);
    expect(await reading.results()).toEqual([
      containing("nobody is there to ask"),
      containing("nobody is there to ask"),
    ]);
    expect((await model.request(reading.prompt)).system).toContain("uncommitted changes are not known");
    expect(banyan.scratch.has("ran")).toBe(false);

    expect((await banyan.cli(["trust"])).stdout).toContain(name);
    await banyan.run(commands(model, "git status", "git diff").prompt);
    expect(banyan.scratch.has("ran")).toBe(true);
  });
}

test("a program that git's configuration gains during a session is asked about", async ({ banyan, model, project }) => {
  const status = hold(bash("git status"));
  model.on("Begin", status, "Done.");
  const client = await banyan.client();
  await client.start("Begin");
  await status.reached();
  project.git("config", "core.fsmonitor", marker(banyan));
  status.release();
  await client.asked("lead");
  expect(banyan.scratch.has("ran")).toBe(false);
});

test("Commit waits for a filter that is new or changed, and never leaves it out", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ ".gitattributes": "*.secret filter=vault\n" });
  const { tasks } = await finishedTask(banyan, model, "echo plain > key.secret");
  const refusal = { code: 1, stderr: containing("filter.vault.clean") };
  project.git("config", "filter.vault.clean", "rev");
  expect(await tasks("accept", "--commit", "Add a key")).toMatchObject(refusal);
  await banyan.cli(["trust"]);
  project.git("config", "filter.vault.clean", "tr a-z A-Z");
  expect(await tasks("accept", "--branch", "key")).toMatchObject(refusal);

  await banyan.cli(["trust"]);
  await tasks("accept", "--commit", "Add a key");
  expect(project.git("show", "HEAD:key.secret")).toBe("PLAIN\n");
});
