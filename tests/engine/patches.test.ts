import { agent, BACKGROUND, bash, call, expect, read, test } from "../support";

const GPT = { model: "openai/gpt-5.2" } as const;
const text = (...lines: string[]) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const patch = (...lines: string[]) => call("apply_patch", { input: text(...lines) });
const FILES = { "a.txt": "one\ntwo\n", "old.txt": "old\n" };
const THREE_FILES = [
  "*** Update File: a.txt",
  "@@",
  " one",
  "-two",
  "+2",
  "*** Add File: new.txt",
  "+new",
  "*** Delete File: old.txt",
];

test("only GPT models that may edit get the patch tool", async ({ banyan, model }) => {
  model.on("Begin", agent("explorer", "Look"), "Done.").on("Look", "Seen.").on("Other", "Done.");
  const client = await banyan.client();
  await client.complete("Begin", GPT);
  await client.complete("Other");
  expect(model.requests.map(({ tools }) => tools.includes("apply_patch"))).toEqual([true, false, true, false]);
});

test("each file of a patch is asked about, and one refusal changes none", async ({ banyan, model, project }) => {
  project.commit(FILES);
  model.on("Begin", patch(...THREE_FILES), "Ok.");
  const client = await banyan.client();
  const session = await client.start("Begin", { ...GPT, mode: "default" });
  await (await client.asked("lead")).allow();
  const { requests } = await client.run("lead", ({ requests }) => JSON.stringify(requests).includes("new.txt"));
  expect(requests[0]?.ask).toMatchObject({ tool: "Write", diff: { hunks: [{ lines: ["+new"] }] } });
  await (await client.asked("lead")).deny();
  await client.idle(session);
  expect((await model.request("Begin", 1)).lastResult).toContain("No file was changed. new.txt: The user denied");
  expect(project.git("status", "--short")).toBe("");
});

test("rules and hooks for Edit and Read hold for a patch", async ({ banyan, model, project }) => {
  project.commit({ ...FILES, "locked.txt": "a\n", "secret.txt": "the password\n" });
  const guard = { type: "command", command: "if grep -q forbidden; then echo Not that word >&2; exit 2; fi" };
  const settings = {
    permissions: { deny: ["Edit(locked.txt)", "Read(secret.txt)"] },
    hooks: { PreToolUse: [{ matcher: "Edit|Write", hooks: [guard] }] },
  };
  banyan.home.write({ ".claude/settings.json": settings });
  model.on(
    "Begin",
    patch(...THREE_FILES, "*** Delete File: locked.txt"),
    patch("*** Update File: a.txt", "*** Move to: locked.txt/../secret.txt"),
    patch("*** Update File: secret.txt", "@@", "-the password is", "+x"),
    patch("*** Update File: a.txt", "@@", "-two", "+forbidden"),
    "Ok.",
  );
  const client = await banyan.client();
  await client.complete("Begin", { ...GPT, mode: "bypassPermissions" });
  const { results } = await model.request("Begin", 4);
  const causes = ["Edit(locked.txt)", "No file was changed", "Read(secret.txt)", "Not that word"];
  expect(results).toEqual(causes.map((cause) => expect.stringContaining(cause)));
  expect([results.join().includes("password"), project.git("status", "--short")]).toEqual([false, ""]);
});

test("a patch is undone like any edit, also when it came as a command", async ({ banyan, model, project }) => {
  project.commit(FILES);
  model.on("Begin", agent("coder", "Change it"), "Done.");
  model.on("Change it", bash(`apply_patch <<'EOF'\n${text(...THREE_FILES)}\nEOF`), "Changed.");
  const client = await banyan.client();
  await client.complete("Begin", { ...GPT, mode: "acceptEdits" });
  const coder = await client.run("coder");
  expect([coder.files_changed, project.read("a.txt")]).toEqual([["a.txt", "new.txt", "old.txt"], "one\n2\n"]);
  expect(await banyan.cli(["tasks", "undo", coder.id])).toMatchObject({ code: 0 });
  expect(project.git("status", "--short")).toBe("");
});

test("a here-document may follow a cd, and is no command in the evidence", async ({ banyan, model, project }) => {
  project.commit({ "docs/a.txt": "one\n" });
  const feed = (name: string) => `apply_patch <<'EOF'\n${text(`*** Add File: ${name}`, "+new")}\nEOF`;
  model.on("Begin", agent("coder", "Change it"), ({ lastResult }) => lastResult);
  model.on("Change it", bash(`cd docs && ${feed("b.txt")}`), bash(feed("c.txt"), { workdir: "docs" }), "Changed.");
  const { stdout } = await banyan.run("Begin", "--model", GPT.model, "--permission-mode", "acceptEdits");
  expect([project.read("docs/b.txt"), project.read("docs/c.txt")]).toEqual(["new\n", "new\n"]);
  expect(stdout).toContain("docs/b.txt");
  expect(stdout).not.toContain("apply_patch");
});

test("a patch in a copy awaits review", async ({ banyan, model, project }) => {
  project.commit(FILES);
  model.always("Begin", agent("coder", "Change it", BACKGROUND), "Ok.");
  model.on("Change it", patch(...THREE_FILES.map((line) => line.replace("a.txt", project.path("a.txt")))), "Changed.");
  const client = await banyan.client();
  await client.complete("Begin", GPT);
  expect(project.git("status", "--short")).toBe("");
  await client.review("Accept", { run: (await client.run("coder")).id, picks: null });
  expect([project.read("a.txt"), project.has("new.txt"), project.has("old.txt")]).toEqual(["one\n2\n", true, false]);
});

test("rules see arguments as they were meant", async ({ banyan, model }) => {
  banyan.home.write({ ".claude/settings.json": { permissions: { deny: ["Bash(run_in_background:true)"] } } });
  const lenient = call("read", { path: "README.md", limit: "1" });
  model.on("Begin", [bash("true", { runInBackground: "True" }), lenient, read("REDAME.md")], "Ok.");
  await banyan.run("Begin");
  const causes = ["Bash(run_in_background:true) denies", "1\t# Sample", "Did you mean README.md?"];
  expect((await model.request("Begin", 1)).results).toEqual(causes.map((cause) => expect.stringContaining(cause)));
});
