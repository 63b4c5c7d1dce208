import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { agent, BACKGROUND, bash, call, expect, hold, REPOSITORY, read, test, write } from "../support";
import { BYPASS, containing, delegate, numbered, script, stageOf } from "./steps";

test("a background writer works unasked in a copy of the tree as it is", async ({ banyan, model, project }) => {
  project.commit({ ".gitignore": ".env\n", ".worktreeinclude": ".env\n", "a.txt": "committed\n" });
  project.write({ "a.txt": "uncommitted\n", "loose.txt": "untracked\n", ".env": "ignored\n" });
  const gitState = () => ["for-each-ref", "stash list", "status --short"].map((it) => project.git(...it.split(" ")));
  const before = gitState();
  const job = script(model, "coder", [
    bash("cat a.txt loose.txt .env"),
    write(project.path("src/new.txt"), "by the agent\n"),
    bash("rm loose.txt && git switch -qc mine && git add -A && git commit -qm mine"),
  ]);

  const task = await delegate(await banyan.client(), job.prompt);

  expect((await job.results())[0]).toContain("uncommitted\nuntracked\nignored");
  expect(task.files_changed).toEqual(["loose.txt", "src/new.txt"]);
  expect(task.review.offer).toMatchObject({ stage: { type: "awaiting" }, files: 2 });
  expect(gitState()).toEqual(before);
  expect(model.requestsTo(job.prompt).at(-1)?.raw).toContain("await the user's review");
});

test("isolation can be asked for in the foreground and declined in the background", async ({
  banyan,
  model,
  project,
}) => {
  const client = await banyan.client();
  const isolated = script(model, "coder", [write("kept-out.txt", "1")], { isolation: "worktree" });
  const inPlace = script(model, "coder", [write("in-place.txt", "1")], { ...BACKGROUND, isolation: "none" });
  await delegate(client, isolated.prompt, BYPASS);
  await delegate(client, inPlace.prompt, BYPASS);
  expect([project.has("kept-out.txt"), project.has("in-place.txt")]).toEqual([false, true]);
});

test("an unchanged copy is removed, and one with unreviewed work outlasts everything", async ({ banyan, model }) => {
  const client = await banyan.client();
  const idle = await delegate(client, script(model, "coder", [bash("true")]).prompt);
  const busy = await delegate(client, script(model, "coder", [bash("touch x")]).prompt);
  expect((await client.review("Result", { run: idle.id })).folder).toBeNull();

  await client.review("Prune", { days: 0 });
  await expect(client.session("Delete", { session: busy.session })).rejects.toThrow("await review");
  const { folder } = await client.review("Result", { run: busy.id });
  expect(existsSync(`${folder}/x`)).toBe(true);

  await client.review("Discard", { run: busy.id });
  await client.session("Delete", { session: busy.session });
  expect(existsSync(`${folder}`)).toBe(false);
});

test("rules and plan mode still bind in a copy, and more than the sandbox is asked", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ ".claude/settings.json": { permissions: { deny: ["Edit(locked/**)"], ask: ["Bash(mv *)"] } } });
  const steps = [write("locked/x", "1"), bash("mv README.md y"), bash("make z", { dangerouslyDisableSandbox: true })];
  const client = await banyan.client();
  const session = await client.start(script(model, "coder", steps).prompt);
  for (const subject of ["mv README.md y", "make z"]) {
    const request = await client.asked("coder");
    expect(request.ask).toMatchObject({ subject });
    await request.deny();
  }
  await client.idle(session);
  const planned = await delegate(client, script(model, "coder", [write("x", "1"), bash("touch y")]).prompt, {
    mode: "plan",
  });
  expect([(await client.run("coder")).files_changed, planned.files_changed]).toEqual([[], []]);
});

test("a pnpm workspace runs in a copy without an install, on the copy's own packages", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({
    ".gitignore": "node_modules\n",
    "package.json": { private: true },
    "pnpm-workspace.yaml": "packages: [packages/*]\n",
    "packages/lib/package.json": { name: "lib", version: "1.0.0" },
    "packages/lib/index.js": "module.exports = 'main';",
    "packages/app/package.json": { name: "app", dependencies: { lib: "workspace:*", pad: "file:../../../pad" } },
  });
  banyan.home.write({ "pad/package.json": { name: "pad", version: "1.0.0" }, "pad/index.js": "exports.to = 8;" });
  const pnpm = join(REPOSITORY, "node_modules/.bin/pnpm");
  execFileSync(pnpm, ["install", "--offline"], { cwd: project.root, env: banyan.env });
  const job = script(model, "coder", [
    bash("echo \"module.exports = 'copy';\" > packages/lib/index.js && touch node_modules/cache"),
    bash(`cd packages/app && node -p "require('lib') + require('pad').to"`),
    read("packages/app/node_modules/pad/index.js"),
  ]);

  const task = await delegate(await banyan.client(), job.prompt, BYPASS);

  const [, ran, dependency] = await job.results();
  expect([ran, dependency]).toEqual(["copy8", "exports.to"].map(containing));
  expect(task.files_changed).toEqual(["packages/lib/index.js"]);
  expect(project.has("node_modules/cache")).toBe(false);
});

test("a Cargo project builds in a copy and in a read-only run, and the user's target stays as it is", async ({
  banyan,
  model,
  project,
}) => {
  const cargo = execFileSync("sh", ["-c", "rustup which cargo || command -v cargo"], { encoding: "utf8" }).trim();
  banyan.env.PATH = `${dirname(cargo)}:${banyan.env.PATH}`;
  banyan.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
  const main = (word: string) => `fn main() { println!("${word} {}", base::N); }\n`;
  project.commit({
    ".gitignore": "/target\n/vendor\n",
    ".cargo/config.toml": `[source.crates-io]\nreplace-with = "here"\n[source.here]\ndirectory = "${project.path("vendor")}"\n`,
    "Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n[dependencies]\nbase = "1"\n',
    "src/main.rs": main("main"),
    "vendor/base/Cargo.toml": '[package]\nname = "base"\nversion = "1.0.0"\nedition = "2021"\n',
    "vendor/base/.cargo-checksum.json": { files: {} },
    "vendor/base/src/lib.rs": "pub const N: u8 = 7;\n",
  });
  const client = await banyan.client();
  const check = script(model, "verification", [bash("cargo build -q --offline"), bash("target/debug/app")], {});
  await delegate(client, check.prompt, BYPASS);
  expect((await check.results())[1]).toContain("main 7");
  expect([project.git("status", "--short"), project.has("target")]).toEqual(["", false]);

  const build = () => execFileSync("cargo", ["build", "-q", "--offline"], { cwd: project.root, env: banyan.env });
  build();
  const afterTheUser = hold(bash("ls target/debug/deps && cargo run --offline"));
  const job = script(model, "coder", [bash("sed -i 's/main {}/copy {}/' src/main.rs"), afterTheUser]);
  const working = delegate(client, job.prompt);
  await afterTheUser.reached();
  project.write({ "src/main.rs": main("user") });
  build();
  afterTheUser.release();
  await working;

  expect((await job.results())[1]).toMatch(/libbase-\w+\.rlib.*copy 7/s);
  expect((await job.results())[1]).not.toContain("Compiling base");
  expect(execFileSync(project.path("target/debug/app"), { encoding: "utf8" })).toBe("user 7\n");
});

test("a submodule is there in a copy, with its history", async ({ banyan, model, project }) => {
  const library = banyan.newProject("library").commit({ "code.txt": "1\n" }, "Write the code");
  project.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib");
  project.commit();
  const job = script(model, "coder", [bash("git -C lib log -1 --format=%s && echo 2 >> lib/code.txt")]);
  const client = await banyan.client();
  const task = await delegate(client, job.prompt);
  expect((await job.results())[0]).toContain("Write the code");
  await client.review("Accept", { run: task.id, picks: null });
  expect(project.read("lib/code.txt")).toBe("1\n2\n");
});

test("the set-up command prepares each copy, and what it writes is not offered", async ({ banyan, model, project }) => {
  await banyan.cli(["tasks", "setup", 'cp "$BANYAN_MAIN_CHECKOUT/.env" prepared; exit 3']);
  project.commit({ ".gitignore": ".env\n" }).write({ ".env": "from the checkout" });
  const job = script(model, "coder", [bash("cat prepared")]);
  const client = await banyan.client();
  const task = await delegate(client, job.prompt);
  expect((await job.results())[0]).toBe("from the checkout");
  expect(stageOf(task)).toBe("unchanged");
  expect(client.events("notice")[0]?.body.text).toContain("exit code 3");
});

test("a verifier and a second coder start from the first task's unaccepted changes", async ({
  banyan,
  model,
  project,
}) => {
  const client = await banyan.client();
  const first = await delegate(client, script(model, "coder", [write("x", "one\n")]).prompt);
  model.always("Now follow it", agent("coder", "Extend it", { from_task: first.id, description: "More" }), "Done.");
  model.on("Extend it", bash("echo two >> x"), "Extended.");
  model.on("Check the change", bash("cat x; touch litter"), "PASS");

  const verifier = await client.review("Examine", { run: first.id, agent: "verification" });
  await client.finished(verifier);
  expect((await model.request("Check the change", 1)).lastResult).toContain("one");
  expect((await model.request("Check the change", 0)).user).toContain("+one");
  await client.idle({ id: first.session });
  await client.send(first.parent ?? "", "Now follow it");
  const second = await client.finished({ description: "More" });
  await client.idle({ id: first.session });

  expect(await client.review("Accept", { run: second.id, picks: null })).toEqual([]);
  expect(project.git("status", "--short")).toBe("?? x\n");
  expect(project.read("x")).toBe("one\ntwo\n");
  await client.run(first.id, (run) => stageOf(run) === "accepted");
});

test("TaskApply is gated as an edit of each file", async ({ banyan, model, project }) => {
  project.commit({ ".claude/settings.json": { permissions: { deny: ["Edit(locked.txt)"] } } });
  const client = await banyan.client();
  const apply = async (command: string, mode: "default" | "acceptEdits") => {
    // Only a command outside the sandbox can write such files at all.
    const job = script(model, "coder", [bash(command, { dangerouslyDisableSandbox: true })]);
    const task = await delegate(client, job.prompt, BYPASS);
    await client.session("SetMode", { session: task.session, mode });
    const cue = `Bring in ${task.id}`;
    model.on(cue, call("TaskApply", { task_id: task.id }), "So be it.");
    await client.send(task.parent ?? "", cue);
    return async () => (await model.request(cue, 1)).lastResult;
  };

  const asked = await apply("echo 1 > plain.txt; echo 2 > second.txt", "default");
  const request = await client.asked();
  expect([request.ask, project.has("plain.txt")]).toMatchObject([
    { tool: "TaskApply", diffs: [{ path: "plain.txt", hunks: [{ lines: ["+1"] }] }, { path: "second.txt" }] },
    false,
  ]);
  await request.allow();
  expect(await asked()).toContain("Applied");
  expect(project.read("plain.txt")).toBe("1\n");

  const denied = await apply("node -e \"fs.writeFileSync('locked' + '.txt', '')\"", "acceptEdits");
  expect(await denied()).toContain("locked.txt");
  const guarded = await apply("echo {} > .mcp.json", "acceptEdits");
  await (await client.asked()).deny();
  await guarded();
  expect([project.has("locked.txt"), project.has(".mcp.json")]).toEqual([false, false]);
});

test("an isolated agent killed mid-task resumes in its copy", async ({ banyan, model, project }) => {
  const job = script(model, "coder", [write("first", "1"), bash("echo 2 > second; echo waiting; sleep 600")]);
  const client = await banyan.client();
  const session = await client.start(job.prompt);
  await client.update("delta", ({ delta }) => delta.text.includes("waiting"));
  await client.kill();

  const again = await banyan.client();
  await again.open(session.id);
  await again.session("Resume", { session: session.id });
  const task = await again.finished("coder");
  await again.idle(session);
  await again.review("Accept", { run: task.id, picks: null });
  expect([project.read("first"), project.read("second")]).toEqual(["1", "2\n"]);
});

test("what a background shell writes after its agent was stopped is still offered", async ({ banyan, model }) => {
  const waiting = hold("Never said.");
  const job = script(model, "coder", [bash("touch late; echo written; sleep 600", BACKGROUND), waiting]);
  const client = await banyan.client();
  await client.start(job.prompt);
  await waiting.reached();
  await client.update("delta", ({ delta }) => delta.text.includes("written"));
  for (const name of ["coder", "shell"]) {
    await client.session("Stop", { run: (await client.run(name)).id });
    await client.finished(name);
  }
  await client.run("coder", (run) => stageOf(run) === "awaiting");
});

test("a project inside a repository is copied with it, and names stay relative to the project", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ "apps/我的 app/a.txt": "1\n", "shared.txt": "1\n" });
  const client = await banyan.client([], { cwd: project.path("apps/我的 app") });
  const job = script(model, "coder", [write("b.txt", "2\n"), bash("echo 2 >> ../../shared.txt")]);
  const task = await delegate(client, job.prompt);
  expect(task.files_changed).toEqual(["../../shared.txt", "b.txt"]);
  await client.review("Accept", { run: task.id, picks: null });
  expect([project.read("apps/我的 app/b.txt"), project.read("shared.txt")]).toEqual(["2\n", "1\n2\n"]);
});

test("subagents of an isolated agent work in its copy, a read-only one without changing it", async ({
  banyan,
  model,
  project,
}) => {
  banyan.settings({ limits: { depth: 2 } });
  project.defineAgent("foreman", { tools: "Agent, Read" });
  model.on("Write the part", bash("echo part > part"), "Written.");
  model.on("Try the part", bash("cat part && rm part && touch litter"), "Tried.");
  const job = script(model, "foreman", [agent("coder", "Write the part"), agent("verification", "Try the part")]);
  const client = await banyan.client();
  const task = await delegate(client, job.prompt);
  expect((await model.request("Try the part", 1)).lastResult?.trim()).toBe("part");
  expect((await client.review("Result", { run: task.id })).files.map(({ diff }) => diff.path)).toEqual(["part"]);
  expect(project.has("part")).toBe(false);
});

test("ten coders at once are all accepted into one file", async ({ banyan, model, project }) => {
  const lines = Array.from({ length: 10 }, (_, index) => 3 * index + 1);
  project.commit({ "a.txt": numbered() });
  for (const line of lines) model.on(`Take line ${line}.`, bash(`sed -i '${line}s/.*/taken/' a.txt`), "Taken.");
  const coders = lines.map((line) => agent("coder", `Take line ${line}.`, BACKGROUND));
  model.always("All hands", coders, "Waiting.");
  const client = await banyan.client([], { env: { BANYAN_MAX_AGENTS: "10" } });
  await client.complete("All hands");
  await Promise.all(client.runs("coder").map(({ id }) => client.review("Accept", { run: id, picks: null })));
  expect(project.read("a.txt")).toBe(numbered(Object.fromEntries(lines.map((line) => [line, "taken"]))));
  await expect.poll(() => client.review("DiskUse")).toMatchObject({ copies: 0 });
});

test("what a hook writes after the last edit is offered too", async ({ banyan, model, project }) => {
  const command = `node -e "fs.writeFileSync(JSON.parse(fs.readFileSync(0)).cwd + '/index', 'generated')"`;
  const hooks = { PostToolUse: [{ matcher: "Write", hooks: [{ type: "command", command }] }] };
  banyan.home.write({ ".claude/settings.json": { hooks } });
  const client = await banyan.client();
  await client.trust();
  const task = await delegate(client, script(model, "coder", [write("x", "raw")]).prompt);
  await client.review("Accept", { run: task.id, picks: null });
  expect(project.read("index")).toBe("generated");
});
