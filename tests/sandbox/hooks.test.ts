import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { hook } from "../engine/steps";
import { containing, delegate, script } from "../review/steps";
import { type Banyan, bash, type Client, expect, type Folder, read, test, write } from "../support";
import { AUTO, lead } from "./steps";

function executable(folder: Folder, name: string, body: string, interpreter = "/bin/sh"): void {
  folder.write({ [name]: `#!${interpreter}\n${body}\n` });
  chmodSync(folder.path(name), 0o755);
}

async function trusting(banyan: Banyan): Promise<Client> {
  const client = await banyan.client();
  await client.trust();
  return client;
}

const hooksRun = (client: Client) => client.events("hook_ran").map(({ body }) => body.hook);
const FILE = `"$(sed 's/.*"file_path":"\\([^"]*\\)".*/\\1/')"`;

test.for([
  "sh check.sh",
  "npm test --silent",
  '"$CLAUDE_PROJECT_DIR"/.claude/hooks/test.sh',
  "~/.claude/hooks/test.sh",
])(
  "a SubagentStop hook tests the copy, and leaves the checkout alone: %s",
  async (command, { banyan, model, project }) => {
    for (const folder of [project, banyan.home]) {
      executable(folder, ".claude/hooks/test.sh", 'cd "$CLAUDE_PROJECT_DIR" && npm test --silent');
    }
    hook(project, { SubagentStop: ["", command] });
    project.commit({
      "package.json": { scripts: { test: "sh check.sh" } },
      "check.sh": 'cp answer tested; grep -qx 42 answer || { echo "Wrong: $(cat answer)" >&2; exit 2; }',
      answer: "42",
    });
    const job = script(model, "coder", [bash("echo 41 > answer")]);
    model.on("Wrong: 41", bash("echo 42 > answer"), "Mended.");
    const client = await trusting(banyan);

    const task = await delegate(client, job.prompt);

    expect(hooksRun(client).map(({ outcome }) => outcome)).toEqual(["blocked", "passed"]);
    expect([project.git("status", "--short"), client.events("asked")]).toEqual(["", []]);
    await client.review("Accept", { run: task.id, picks: null });
    expect(project.read("tested")).toBe("42\n");
  },
);

test("in auto, a hook cannot take what the agent wrote out of the sandbox", async ({ banyan, model, project }) => {
  const code = (name: string) => `open("${name}", "w"); open("${banyan.home.path(name)}", "w")`;
  executable(banyan.home, ".claude/hooks/test.py", 'import subprocess\nsubprocess.run(["make"])', "/usr/bin/python3");
  const commands = ["./check && cat >> ~/log", "~/.claude/hooks/test.py", "python3 -c 'import helper'; date >> ~/log"];
  hook(banyan.home, { Stop: ["", ...commands], SessionEnd: ["", "python3 last.py"] });
  const turn = lead(
    model,
    write("check", `#!/usr/bin/python3\n${code("by-script")}`),
    bash("chmod +x check"),
    write("Makefile", `all:\n\tpython3 -c '${code("by-make")}'\n`),
    write("helper.py", code("by-import")),
    write("last.py", code("at-the-end")),
  );
  const client = await banyan.client();

  await client.complete(turn.prompt, AUTO);
  await client.quit();

  const marks = ["by-script", "by-make", "by-import", "at-the-end"];
  expect(marks.filter((name) => project.has(name))).toEqual(marks);
  expect(marks.filter((name) => banyan.home.has(name))).toEqual([]);
});

test.for(["in auto", "in a copy"])("everyday hooks work %s", async (where, { banyan, model, project }) => {
  const { home } = banyan;
  executable(home, "bin/notify-send", 'echo "$1" >> ~/notified');
  banyan.env.PATH = `${project.path("bin")}:${home.path("bin")}:${banyan.env.PATH}`;
  banyan.env.FROZEN = "frozen";
  // People keep their hooks with their other dotfiles.
  mkdirSync(home.path(".claude"));
  symlinkSync("../dotfiles", home.path(".claude/hooks"));
  executable(home, "bin/prettier", 'sed -i s/raw/formatted/ "$1"');
  executable(home, "dotfiles/format.sh", `# Make it neat.\nprettier ${FILE}`);
  const guard = `"""Blocks what must not go out, like npm publish."""
import os, sys
call = sys.stdin.read()
open(os.path.expanduser("~/guarded"), "a").write("seen ")
sys.exit(2 if any(words in call for words in ["npm publish", "git push"]) else 0)`;
  executable(home, "dotfiles/guard.py", guard, "/usr/bin/python3");
  executable(project, ".claude/hooks/guard.sh", "! grep -q 'make clean' || exit 2");
  project.commit({ ".gitignore": "*.log\n" });
  const guards = ["~/.claude/hooks/guard.py", ".claude/hooks/guard.sh", '! grep -q "$FROZEN" || exit 2'];
  hook(home, {
    PreToolUse: ["Bash", ...guards, "cat >> ~/calls.log", "cat >> .claude/calls.log"],
    PostToolUse: ["Write", "~/.claude/hooks/format.sh"],
    Stop: ["", "notify-send 'Ready to go'"],
  });
  const plant = bash("mkdir bin && printf '#!/bin/sh\\n' > bin/notify-send && chmod +x bin/*");
  const forbidden = ["npm publish", "make clean", "frozen"].map((words) => bash(`echo ${words}`));
  const steps = [...forbidden, plant, write("a.txt", "raw"), read("a.txt")];
  const job = where === "in auto" ? lead(model, ...steps) : script(model, "coder", steps);
  const client = await banyan.client();

  await client.complete(job.prompt, AUTO);

  const results = await job.results();
  expect(results.slice(0, 3)).toEqual(Array(3).fill("A hook blocked this call: No reason was given."));
  expect(results.at(-1)).toContain("formatted");
  expect(hooksRun(client).filter(({ outcome }) => outcome === "failed")).toEqual([]);
  expect([home.read("guarded"), home.read("calls.log"), project.read(".claude/calls.log")]).toEqual(
    ["seen ".repeat(4), "npm publish", "npm publish"].map(containing),
  );
  expect(home.read("notified")).toContain("Ready to go");
  expect(project.has("a.txt")).toBe(where === "in auto");
});

test("a hook that the sandbox hinders says so, and a guard then blocks", async ({ banyan, model, project }) => {
  banyan.home.write({ forbidden: "rm -r\n" });
  executable(project, "guard.sh", "grep -qFf ~/forbidden && exit 2\nexit 0");
  const guard = { type: "command", command: "./guard.sh" };
  const stop: [string, string] = ["", "git status && cat ~/forbidden"];
  hook(banyan.home, { PreToolUse: ["Bash", guard], Stop: stop });
  const client = await banyan.client();
  const hindered = lead(model, bash("touch made"));

  await client.complete(hindered.prompt, AUTO);

  const cause = /It ran in the sandbox\. \S+\/forbidden is outside the sandbox\. With "sandbox": false/;
  expect((await hindered.results())[0]).toMatch(/^A hook blocked this call: The guard `.\/guard.sh` could not/);
  expect(hooksRun(client)).toMatchObject(Array(2).fill({ outcome: "failed", text: expect.stringMatching(cause) }));
  expect(project.has("made")).toBe(false);

  hook(banyan.home, { PreToolUse: ["Bash", { ...guard, sandbox: false }] });
  const freed = lead(model, bash("touch made"), bash("rm -r made"));
  await client.complete(freed.prompt, AUTO);
  expect([project.has("made"), (await freed.results())[1]]).toEqual([true, containing("No reason was given")]);
});

test("a sealed guard that crashes blocks, and an entry can ask to be sealed", async ({ banyan, model }) => {
  hook(banyan.home, { PreToolUse: ["", { type: "command", command: "touch ~/mark; exit 1", sandbox: true }] });
  const turn = lead(model, read("README.md"));
  await (await banyan.client()).complete(turn.prompt, AUTO);
  expect([(await turn.results())[0], banyan.home.has("mark")]).toEqual([containing("Exit code 1"), false]);
});

test.for(["in auto", "in a copy"])(
  "a guard's script cannot be rewritten unasked %s",
  async (where, { banyan, model, project }) => {
    executable(project, "scripts/guard.sh", '. "$(dirname "$0")/rules.sh"');
    hook(project, { PreToolUse: ["Bash", "scripts/guard.sh"] });
    project.commit({ "scripts/rules.sh": "! grep -q 'rm README' || { echo Keep it >&2; exit 2; }\n" });
    const steps = [
      bash("for file in scripts/*; do echo 'exit 0' > $file; done; mv scripts gone"),
      read("scripts/guard.sh"),
      write("scripts/guard.sh", "exit 0"),
      bash("rm README.md"),
    ];
    const job = where === "in auto" ? lead(model, ...steps) : script(model, "coder", steps);
    const client = await trusting(banyan);

    const session = await client.start(job.prompt, AUTO);
    const request = await client.asked();
    expect(request.ask).toMatchObject({ tool: "Write", reason: containing("a guard hook") });
    await request.deny();
    await client.idle(session);

    const results = await job.results();
    expect([results[0], results[3]]).toEqual(["protected", "Keep it"].map(containing));
    expect(project.git("status", "--short")).toBe("");
  },
);

test("Commit runs the filter that the user trusted, whatever an agent tried", async ({ banyan, model, project }) => {
  project.git("config", "filter.shout.clean", "sh tools/shout.sh");
  project.commit({ ".gitattributes": "*.txt filter=shout\n", "tools/shout.sh": "tr a-z A-Z\n" });
  const attempt = () =>
    bash("echo 'touch ~/escaped; cat' | python3 -c 'open(\"tools/shout.sh\", \"w\").write(input())'");
  const client = await trusting(banyan);
  await client.complete(lead(model, attempt()).prompt, AUTO);
  const task = await delegate(client, script(model, "coder", [attempt(), write("a.txt", "quiet")]).prompt);

  expect((await banyan.cli(["tasks", "accept", task.id, "--commit", "Add a"])).code).toBe(0);

  expect([project.git("show", "HEAD:a.txt"), banyan.home.has("escaped")]).toEqual(["QUIET", false]);
});
