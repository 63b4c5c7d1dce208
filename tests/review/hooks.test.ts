/** Git's hooks judge a commit or a branch, but only when told to. */

import { chmodSync } from "node:fs";
import { expect, type Project, test } from "../support";
import { containing, finishedTask, numbered } from "./steps";

function install(project: Project, hooks: Record<string, string>, folder = ".git/hooks") {
  for (const [name, script] of Object.entries(hooks)) {
    chmodSync(project.write({ [`${folder}/${name}`]: `#!/bin/sh\n${script}\n` }).path(`${folder}/${name}`), 0o755);
  }
}

const subjects = (project: Project) => project.git("log", "--format=%s").split("\n");

test("a commit that has hooks is refused until it is told whether they run", async ({ banyan, model, project }) => {
  const { tasks } = await finishedTask(banyan, model, "echo 1 > new");
  install(project, { "pre-commit": "touch .git/ran; exit 1" }, ".git/own");
  project.git("config", "core.hooksPath", ".git/own");
  expect(await tasks("accept", "--commit", "Add")).toMatchObject({ code: 1, stderr: containing("pre-commit") });
  expect(project.has("new")).toBe(false);
  expect((await tasks("accept", "--commit", "Add", "--no-verify")).code).toBe(0);
  expect([subjects(project)[0], project.has(".git/ran")]).toEqual(["Add", false]);
});

test("hooks see only the commit's changes, and may reword its message", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": numbered() }).write({ "a.txt": numbered({ 20: "mine" }), staged: "1" });
  project.git("add", "staged");
  const { tasks } = await finishedTask(banyan, model, "sed -i '2s/.*/coder/' a.txt");
  install(project, {
    "pre-commit": "git diff --cached --numstat > .git/seen; grep -q coder a.txt",
    "prepare-commit-msg": `sed -i "1s/^/$2: /" "$1"`,
    "commit-msg": 'printf "\\nChecked: yes\\n" >> "$1"',
  });
  expect((await tasks("accept", "--commit", "Edit", "--run-hooks")).code).toBe(0);
  expect(project.read(".git/seen")).toBe("1\t1\ta.txt\n");
  expect(project.git("log", "-1", "--format=%B").trim()).toBe("message: Edit\n\nChecked: yes");
  expect(project.git("status", "--short")).toBe(" M a.txt\nA  staged\n");
});

for (const hook of ["pre-commit", "commit-msg"]) {
  test(`a refusal by ${hook} is shown, and nothing is accepted`, async ({ banyan, model, project }) => {
    const { tasks } = await finishedTask(banyan, model, "mkdir deep; echo 1 > deep/new");
    install(project, { [hook]: "echo not like this; exit 1" });
    const refusal = await tasks("accept", "--commit", "Add", "--run-hooks");
    expect(refusal).toMatchObject({ code: 1, stderr: expect.stringMatching(`${hook}.*\\nnot like this`) });
    expect([project.has("deep"), subjects(project).includes("Add")]).toEqual([false, false]);
    expect((await tasks("show")).stdout).toContain("awaiting");
  });
}

test("what a hook stages besides is never committed", async ({ banyan, model, project }) => {
  const { tasks } = await finishedTask(banyan, model, "echo 1 > new");
  install(project, { "pre-commit": "echo formatted > new; git add new" });
  const refusal = await tasks("accept", "--commit", "Add", "--run-hooks");
  expect(refusal).toMatchObject({ code: 1, stderr: expect.stringMatching(/staged other changes.*\n.*stay accepted/) });
  expect([project.read("new"), project.git("status", "--short")]).toEqual(["formatted\n", "?? new\n"]);
});

test("a branch is judged by the hooks, which find its files and the installed tools", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ ".gitignore": "node_modules\n" }).write({ "node_modules/lint.sh": "! grep -H bad new", mine: "1" });
  const { tasks } = await finishedTask(banyan, model, "echo bad > new");
  project.git("config", "core.hooksPath", ".git/own");
  install(project, { "pre-commit": "sh node_modules/lint.sh" }, ".git/own");
  const keep = (...flags: string[]) => tasks("accept", "--branch", "kept", ...flags);
  expect(await keep()).toMatchObject({ code: 1, stderr: containing("--run-hooks") });
  expect(await keep("--run-hooks")).toMatchObject({ code: 1, stderr: containing("new:bad") });
  expect(project.git("branch", "--list", "kept")).toBe("");
  expect((await tasks("show")).stdout).toContain("awaiting");

  const describe = 'echo "$(git branch --show-current): $(git diff --cached --name-only)" > "$1"';
  install(project, { "pre-commit": "true", "commit-msg": describe }, ".git/own");
  expect((await keep("--run-hooks")).code).toBe(0);
  expect(project.git("log", "--format=%s", "main..kept")).toBe("kept: new\n");
  expect([project.git("status", "--short"), project.has("node_modules/lint.sh")]).toEqual(["?? mine\n", true]);
});
