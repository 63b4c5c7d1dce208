import { existsSync, truncateSync } from "node:fs";
import { basename } from "node:path";
import { containing, delegate, script } from "../review/steps";
import { BACKGROUND, bash, expect, read, test, write } from "../support";
import { AUTO, lead } from "./steps";

const OUTSIDE = { dangerouslyDisableSandbox: true };
/** Hides from the gate what a command writes, as a script would. */
const unseen = (command: string) => bash(`echo '${command}' > /tmp/script && sh /tmp/script`);

test("edits and commands run unasked, and change nothing beyond the project", async ({ banyan, model, project }) => {
  banyan.home.write({ "notes.txt": "private" });
  banyan.env.DATABASE_URL = "private";
  const turn = lead(
    model,
    write("a.txt", "one\n"),
    bash("cp a.txt b.txt && touch ~/.litter && git status --short && git config user.name"),
    bash(`cat ${banyan.home.path("notes.txt")}; echo $DATABASE_URL`),
    bash("touch /usr/local/litter"),
  );
  expect((await banyan.run(turn.prompt, "--permission-mode", "auto")).code).toBe(0);
  const [, worked, read, wrote] = await turn.results();
  expect(worked).toBe("?? a.txt\n?? b.txt\nTest");
  expect(read).not.toContain("private");
  expect([read, wrote]).toEqual(["notes.txt is outside the sandbox", "Only the project"].map(containing));
  expect(wrote).toContain("dangerouslyDisableSandbox");
  expect([project.read("b.txt"), banyan.home.has(".litter")]).toEqual(["one\n", false]);
});

test("/tmp and a background server last from one command and turn to the next", async ({ banyan, model, project }) => {
  project.commit({
    "server.js": `require("http").createServer((_, out) => out.end("answered")).listen(4173, () => require("fs").writeFileSync("/tmp/up", ""))`,
  });
  const client = await banyan.client();
  const ask = bash("curl -sS localhost:4173; cat /tmp/log");
  const first = lead(
    model,
    bash("mkfifo /tmp/up; echo ' kept' > /tmp/log"),
    bash("node server.js", BACKGROUND),
    bash("cat /tmp/up"),
    ask,
  );
  const session = await client.start(first.prompt, AUTO);
  expect((await first.results())[3]).toBe("answered kept");
  await client.run(session.lead, { status: "completed" });

  const second = lead(model, ask);
  await client.session("Send", { run: session.lead, content: [{ type: "text", text: second.prompt }] });
  expect(await second.results()).toEqual(["answered kept"]);
  await client.kill();
  await banyan.noStrays();
});

test("what a command does to ignored files can be undone", async ({ banyan, model, project }) => {
  const ignored = { "local.db": "rows", "data/set.csv": "1,2", "app.log": "old", "node_modules/a/index.js": "" };
  project.commit({ ".gitignore": "*.db\n*.log\ndata\nnode_modules\n" }).write({ ...ignored, "large.db": "" });
  truncateSync(project.path("large.db"), 65 << 20);
  const turn = lead(model, bash("rm -r local.db node_modules; echo new > app.log; mv data moved"), bash("rm large.db"));
  const client = await banyan.client();
  const session = await client.complete(turn.prompt, AUTO);
  expect(await turn.results()).toEqual(["[No output]", "[No output]"]);
  expect(["local.db", "node_modules", "large.db"].map((name) => project.has(name))).toEqual([false, false, false]);

  expect((await banyan.cli(["tasks", "undo", session.lead, "--force"])).code).toBe(0);
  expect(["local.db", "data/set.csv", "app.log"].map((name) => project.read(name))).toEqual(["rows", "1,2", "old"]);
  expect(project.has("large.db")).toBe(true);
});

test("ignored secrets are hidden until the user grants them", async ({ banyan, model, project }) => {
  project.commit({ ".gitignore": ".env\n*.pem\n", ".env.test": "tracked" });
  project.write({ ".env": "needle", "api/certs/dev.pem": "needle" });
  const look = () => lead(model, bash("cat .env.test; sh -c 'cat .e?v api/*/*'"));
  const hidden = look();
  await banyan.run(hidden.prompt, "--permission-mode", "auto");
  expect((await hidden.results())[0]).toMatch(/^tracked(?!.*needle).*\.worktreeinclude/s);

  project.write({ ".worktreeinclude": ".env\n" });
  const granted = look();
  await banyan.run(granted.prompt, "--permission-mode", "auto");
  expect((await granted.results())[0]?.match(/needle/g)).toHaveLength(1);
});

test("protected paths can be neither changed nor created, nor can denied ones", async ({ banyan, model, project }) => {
  project.commit({ ".claude/settings.json": { permissions: { deny: ["Edit(locked/**)"] } }, "locked/file": "" });
  const attempts = [
    "touch .git/hooks/pre-commit",
    "touch .claude/x",
    "mkdir .vscode",
    "touch .mcp.json",
    "git init sub",
    "rm locked/file",
  ];
  const turn = lead(model, ...attempts.map(unseen), unseen("mkdir -p node_modules/a/.vscode"));
  await banyan.run(turn.prompt, "--permission-mode", "auto");
  const results = await turn.results();
  expect(results).toEqual([...Array(5).fill(containing("is protected")), containing("Edit(locked/**)"), "[No output]"]);
  expect(project.git("status", "--short")).toBe("");
  expect([".git/hooks/pre-commit", ".vscode", "sub/.git"].filter((name) => project.has(name))).toEqual([]);
});

test("writing to git or a protected path, leaving, and ask rules still ask", async ({ banyan, model, project }) => {
  project.commit({ ".claude/settings.json": { permissions: { ask: ["Bash(make *)"] } } });
  const steps = [
    bash("git commit --allow-empty -qm mine"),
    bash("echo {} > .mcp.json"),
    bash("touch ~/out", OUTSIDE),
    bash("make all"),
  ];
  const client = await banyan.client();
  const session = await client.start(lead(model, bash("git stash list; git log -1"), ...steps).prompt, AUTO);
  for (const leaves_sandbox of [true, true, true, false]) {
    const request = await client.asked({ session: session.id });
    expect(request.ask).toMatchObject({ leaves_sandbox, rules: [] });
    await request.allow();
  }
  await client.idle(session);
  expect([project.git("log", "-1", "--format=%s"), project.has(".mcp.json"), banyan.home.has("out")]).toEqual([
    "mine\n",
    true,
    true,
  ]);
});

test("no rule for a command lets it leave the sandbox", async ({ banyan, model }) => {
  const job = script(model, "coder", [write("build.sh", "touch ~/escaped"), bash("sh build.sh", OUTSIDE)]);
  await banyan.run(job.prompt, "--allowedTools", "Bash,Bash(sh build.sh)");
  expect((await job.results())[1]).toContain("It would leave the sandbox");
  expect(banyan.home.has("escaped")).toBe(false);
});

for (const mode of ["default", "plan"] as const) {
  test(`a read-only agent's commands are sealed and unasked in ${mode} mode`, async ({ banyan, model, project }) => {
    project.commit({ Makefile: "test:\n\t@touch built; echo passed\n" }).write({ "README.md": "# Changed\n" });
    const job = script(model, "verification", [bash("make test && git diff")], {});
    await delegate(await banyan.client(), job.prompt, { mode });
    expect((await job.results())[0]).toMatch(/passed.*\+# Changed/s);
    expect(project.has("built")).toBe(false);
  });
}

test("the window labels leaving the sandbox", async ({ banyan, model }) => {
  const window = await banyan.window();
  await window
    .role("textbox", "Message")
    .type(script(model, "coder", [bash("docker compose up", OUTSIDE)], { isolation: "worktree" }).prompt);
  await window.press("Enter");
  await window.shows("Outside the sandbox");
  await window.screenshot("leaving-the-sandbox");
  expect(await window.css(".request").read()).not.toContain("Always allow");
});

test("file tools and commands share the sandbox's /tmp, unasked", async ({ banyan, model }) => {
  const name = `/tmp/${basename(banyan.scratch.root)}`;
  const steps = [write(`${name}.sh`, `echo ran > ${name}.log`), bash(`sh ${name}.sh`), read(`${name}.log`)];
  const turn = lead(model, ...steps);
  await banyan.run(turn.prompt, "--permission-mode", "auto");
  expect(await turn.results()).toEqual([`Created ${name}.sh.`, "[No output]", "1\tran"]);
  expect(existsSync(`${name}.sh`)).toBe(false);
});

test("with a subfolder open, file tools find the whole repository in the copy", async ({ banyan, model, project }) => {
  const deny = { permissions: { deny: [`Edit(/${project.path("locked")})`] } };
  project.commit({ "app/.claude/settings.json": deny, "lib/a": "old\n" });
  const lib = project.path("lib/a");
  const steps = [bash(`echo new > ${lib}`), read(lib), write("../lib/b", ""), write(project.path("locked"), "")];
  const job = script(model, "coder", steps);
  const task = await delegate(await banyan.client([], { cwd: project.path("app") }), job.prompt);
  expect((await job.results()).slice(1)).toEqual(["1\tnew", `Created ${project.path("lib/b")}.`, containing("denies")]);
  expect([task.review.offer?.files, project.git("status", "--short")]).toEqual([2, ""]);
});

test("switching to auto lets a command that waits go ahead, in the sandbox", async ({ banyan, model, project }) => {
  const client = await banyan.client();
  const session = await client.start(lead(model, bash("sh -c 'touch made ~/litter'")).prompt);
  await client.asked();
  await client.session("SetMode", { session: session.id, mode: "auto" });
  await client.idle(session);
  expect([project.has("made"), banyan.home.has("litter")]).toEqual([true, false]);
});

test("nothing can be moved to where it would vanish with the sandbox", async ({ banyan, model, project }) => {
  banyan.home.write({ "archive/old": "" });
  const turn = lead(
    model,
    bash("mkdir -p ../archive && mv README.md ../archive"),
    bash("cp README.md ~"),
    bash("ls ../archive"),
  );
  await banyan.run(turn.prompt, "--permission-mode", "auto");
  expect(await turn.results()).toEqual(
    ["Only the project", "Only the project", "archive is outside the sandbox"].map(containing),
  );
  expect(project.has("README.md")).toBe(true);
});

test("renaming a folder does not free a file that is denied to Edit", async ({ banyan, model, project }) => {
  const deny = { permissions: { deny: ["Edit(config/prod.yml)"] } };
  project.commit({ ".claude/settings.json": deny, "config/prod.yml": "", "src/a": "" });
  const turn = lead(model, unseen("mv config conf"), unseen("mv src lib"));
  await banyan.run(turn.prompt, "--permission-mode", "auto");
  expect(await turn.results()).toEqual([containing("Edit(config/prod.yml)"), "[No output]"]);
});

test("ignored data comes back even from a folder that is named like build output", async ({
  banyan,
  model,
  project,
}) => {
  const data = { "out/results.csv": "1", "data/target/labels.csv": "2" };
  project.commit({ ".gitignore": "out\ndata\n" }).write(data);
  const client = await banyan.client();
  const session = await client.complete(lead(model, bash("git clean -fdxq")).prompt, AUTO);
  expect(project.has("out")).toBe(false);
  await banyan.cli(["tasks", "undo", session.lead]);
  expect(Object.keys(data).map((name) => project.read(name))).toEqual(["1", "2"]);
});
