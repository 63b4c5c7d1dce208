// biome-ignore-all lint/suspicious/noTemplateCurlyInString: skills write their variables this way
import { chmodSync } from "node:fs";
import { agent, bash, call, expect, hold, read, test, until, write } from "../support";
import { count, extensions, failures, markdown, notices, say } from "./steps";

const skill = (name: string, args = "") => call("Skill", { skill: name, args });

test("a skill's summary is frozen, and its body comes on demand with everything filled in", async ({
  banyan,
  model,
  project,
}) => {
  const body = "Move $from to $1 in ${CLAUDE_PROJECT_DIR} for ${CLAUDE_SESSION_ID}; see ${CLAUDE_SKILL_DIR}/more.md";
  banyan.home.write({
    ".claude/skills/move/SKILL.md": markdown(
      { description: "Moves things", when_to_use: "On request", arguments: "from to" },
      body,
    ),
    ".claude/skills/move/more.md": "SUPPORTING",
  });
  const more = banyan.home.path(".claude/skills/move/more.md");
  model.on("Begin", read(more), skill("move", 'a "b c"'), read(more), "Done.");
  const { code, stderr } = await banyan.run("Begin");

  expect(code).toBe(0);
  expect(model.requests[0]?.system).toContain("- move: Moves things On request");
  expect(model.requests[0]?.raw).not.toContain("Move $from");
  expect((await model.request("Begin", 1)).lastResult).toContain("nobody is there to ask");
  const session = /Session (\w+)/.exec(stderr)?.[1];
  expect((await model.request("Begin", 2)).lastResult).toContain(
    `Move a to b c in ${project.root} for ${session}; see ${more}`,
  );
  expect((await model.request("Begin", 3)).lastResult).toContain("SUPPORTING");
});

test("who may start a skill is enforced, and so are rules on it", async ({ banyan, model, project }) => {
  project.commit({
    ".claude/skills/deploy/SKILL.md": markdown({ description: "d", "disable-model-invocation": true }, "BODY-1"),
    ".claude/skills/lore/SKILL.md": markdown({ description: "l", "user-invocable": false }, "BODY-2"),
    ".claude/skills/risky/SKILL.md": markdown({ description: "r" }, "BODY-3"),
    ".claude/settings.json": { permissions: { deny: ["Skill(risky)"] } },
  });
  model
    .on("Begin", [skill("deploy"), skill("risky"), skill("RISKY"), skill("missing")], "Done.")
    .on("BODY-1", "Deployed.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  const request = await model.request("Begin", 1);
  expect(request.raw).not.toMatch(/BODY-|- deploy/);
  expect(failures(request)).toEqual([true, true, true, true]);

  await expect(client.send(session.lead, "/lore")).rejects.toThrow("only the model");
  await say(client, session, "/deploy");
  expect(model.requestsTo("BODY-1")).toHaveLength(1);
});

test("a slash command keeps the user's words, and brings its output and files", async ({ banyan, model, project }) => {
  project.commit({
    "notes.txt": "NOTE-TEXT",
    "trap.txt": "@other.txt",
    "other.txt": "OTHER-TEXT",
    ".claude/commands/ui/new.md":
      "\uFEFFMake it.\r\nSeen: !`cat trap.txt`\r\n```!\r\necho $0\r\n```\r\nFollow @notes.txt\r\n",
  });
  model.on("Make it.", "Made.");
  const client = await banyan.client();
  await client.complete("/ui:new 'x; touch made' big");

  const { user } = await model.request("Make it.");
  expect(user).toMatch(/Seen: @other.txt\s+x; touch made\s+Follow/);
  expect(user).toContain("ARGUMENTS: 'x; touch made' big");
  expect(user).toContain("NOTE-TEXT");
  expect(user).not.toContain("OTHER-TEXT");
  expect(project.has("made")).toBe(false);
  expect(client.events("mail_read")[0]?.body.mail.content).toEqual([
    { type: "text", text: "/ui:new 'x; touch made' big" },
  ]);
});

test("a skill's commands never prompt, and an untrusted folder cannot allow its own", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({
    ".claude/commands/mark.md": markdown({ "allowed-tools": "Bash(touch:*)" }, "Marked !`touch marked`"),
    ".claude/commands/broken.md": "Broken !`cat missing.txt`",
  });
  model.on("Marked", "Fine.");
  const client = await banyan.client();
  await client.complete("/mark");
  expect(notices(client).join()).toMatch(/may not run `touch marked`.*trusted/);
  expect([client.events("asked"), model.requests, project.has("marked")]).toEqual([[], [], false]);

  const broken = await banyan.run("/broken");
  expect([broken.code, broken.stderr]).toEqual([1, expect.stringContaining("No such file")]);

  const { grants } = await client.setup("OpenProject", { path: project.root });
  expect(grants.map(({ text }) => text).join()).toContain("Bash(touch:*)");
  await client.trust();
  await client.complete("/mark");
  expect(project.has("marked")).toBe(true);
});

test("deny rules, hooks and plan mode bind a skill's commands", async ({ banyan, project }) => {
  const guard = { type: "command", command: "! grep -q guarded || exit 2" };
  banyan.home.write({
    ".claude/commands/mark.md": markdown({ "allowed-tools": "Bash" }, "!`touch $0`"),
    ".claude/settings.json": {
      permissions: { deny: ["Bash(touch denied)"] },
      hooks: { PreToolUse: [{ hooks: [guard] }] },
    },
  });
  for (const [file, mode, cause] of [
    ["denied", "default", "denies this"],
    ["guarded", "default", "hook blocked"],
    ["planned", "plan", "Plan mode"],
  ] as const) {
    const { code, stderr } = await banyan.run(`/mark ${file}`, "--permission-mode", mode);
    expect([code, stderr, project.has(file)]).toEqual([1, expect.stringContaining(cause), false]);
  }
});

test("a skill's tools, model and effort hold for one turn, also over a restart", async ({ banyan, model, project }) => {
  const fields = {
    "allowed-tools": "Bash(touch *)",
    "disallowed-tools": "Write",
    model: "claude-haiku-4-5",
    effort: "low",
  };
  banyan.home.write({ ".claude/commands/quick.md": markdown(fields, "Hurry") });
  const paused = hold([bash("touch during"), write("a.txt", "a")]);
  model.on("Hurry", paused, "Hurried.").on("Later", bash("touch after"), "Fine.");
  const first = await banyan.client();
  const session = await first.start("/quick");
  await paused.reached();
  expect((await first.run("lead", { effort: "low" })).model).toBe("anthropic/claude-haiku-4-5");
  await first.kill();
  paused.release();

  const client = await banyan.client();
  await client.session("Resume", { session: session.id });
  await client.idle(session);
  expect([project.has("during"), project.has("a.txt")]).toEqual([true, false]);
  expect(new Set(model.requests.map((request) => request.model))).toEqual(new Set(["claude-haiku-4-5"]));
  expect(await client.run("lead")).toMatchObject({ model: "anthropic/claude-sonnet-4-5", effort: null });

  await client.send(session.lead, "Later");
  await (await client.asked()).deny();
  expect((await model.request("Later", 1)).model).toBe("claude-sonnet-4-5");
});

test("a skill's hooks apply once it is used", async ({ banyan, model }) => {
  const hooks = JSON.stringify({
    PreToolUse: [{ matcher: "Read", hooks: [{ type: "command", command: "echo NO-READS >&2; exit 2" }] }],
  });
  banyan.home.write({ ".claude/skills/strict/SKILL.md": markdown({ hooks }, "Be strict") });
  model.on("Begin", read("README.md"), skill("strict"), read("README.md"), "Done.");
  await banyan.run("Begin");
  expect((await model.request("Begin", 1)).lastResult).toContain("# Sample");
  expect((await model.request("Begin", 3)).lastResult).toContain("NO-READS");
});

test("a skill with paths is announced by a matching read", async ({ banyan, model, project }) => {
  project.commit({
    "a.sql": "",
    ".claude/skills/sql/SKILL.md": markdown({ description: "Tunes queries", paths: '"*.sql"' }, "x"),
  });
  model.on("Begin", read("README.md"), read("a.sql"), read("a.sql"), "Done.");
  await banyan.run("Begin");
  expect(model.requests.map(({ raw }) => count(raw, "Tunes queries"))).toEqual([0, 0, 1, 1]);
});

for (const background of [true, false]) {
  const place = background ? "background" : "foreground";
  test(`a forked skill runs in the ${place} without the history, for the model and the user`, async ({
    banyan,
    model,
  }) => {
    const fields = {
      description: "d",
      context: "fork",
      agent: "explorer",
      model: "claude-haiku-4-5",
      ...(background ? {} : { background }),
    };
    banyan.home.write({ ".claude/skills/survey/SKILL.md": markdown(fields, "Study $0") });
    model.always("Begin", skill("survey", "cats"), "Waiting.").always("/survey dogs", "Noted.");
    model.on("Study cats", "CAT-FACTS").on("Study dogs", "DOG-FACTS");
    const client = await banyan.client();
    const session = await client.complete("Begin");
    await say(client, session, "/survey dogs");

    const child = await model.request("Study cats");
    expect([child.user.includes("Begin"), child.model]).toEqual([false, "claude-haiku-4-5"]);
    expect(client.runs("explorer").map((run) => run.background)).toEqual([background, background]);
    const last = model.requestsTo("/survey dogs").at(-1)?.raw ?? "";
    expect([count(last, "CAT-FACTS"), count(last, "DOG-FACTS"), count(last, "Study ")]).toEqual([1, 1, 0]);
  });
}

test("a forked command that a crash cut goes on in the same subagent", async ({ banyan, model }) => {
  banyan.home.write({
    ".claude/commands/survey.md": markdown({ context: "fork", agent: "explorer", background: false }, "Study it"),
  });
  const study = hold("FACTS");
  model.on("Study it", study).on("/survey", "Noted.");
  const first = await banyan.client();
  const session = await first.start("/survey");
  await study.reached();
  await first.kill();
  study.release();

  const client = await banyan.client();
  await client.session("Resume", { session: session.id });
  await client.idle(session);
  expect(client.runs("explorer")).toHaveLength(1);
  expect(count((await model.request("/survey")).user, "FACTS")).toBe(1);
});

test("a subagent can use a skill, and follows a forked one in place", async ({ banyan, model }) => {
  banyan.home.write({
    ".claude/skills/survey/SKILL.md": markdown({ description: "d", context: "fork" }, "SURVEY-STEPS"),
  });
  model.on("Begin", agent("general-purpose", "Dig in"), "Done.").on("Dig in", skill("survey"), "Dug.");
  await banyan.run("Begin");
  expect((await model.request("Dig in", 1)).lastResult).toContain("SURVEY-STEPS");
});

test("a plugin brings skills, commands and programs", async ({ banyan, model }) => {
  const root = banyan.home.path(".claude/plugins/cache/market/kit/1.0.0");
  banyan.home.write({
    ".claude/plugins/installed_plugins.json": {
      version: 2,
      plugins: { "kit@market": [{ scope: "user", installPath: root }] },
    },
  });
  const inPlugin = (name: string) => `.claude/plugins/cache/market/kit/1.0.0/${name}`;
  const programs = ["bin/kit-tool", "bin/ls", "scripts/facts"].map(inPlugin);
  banyan.home.write({
    ...Object.fromEntries(programs.map((name) => [name, `#!/bin/sh\necho ran-${name.split("/").at(-1)}\n`])),
    [inPlugin("skills/lint/SKILL.md")]: markdown({ description: "Lints" }, "Lint with ${CLAUDE_PLUGIN_ROOT}/rules"),
    [inPlugin("commands/go.md")]: markdown(
      { "allowed-tools": "Bash(${CLAUDE_PLUGIN_ROOT}/scripts/facts), Bash(kit-tool)" },
      "Proceed with !`${CLAUDE_PLUGIN_ROOT}/scripts/facts`",
    ),
  });
  for (const name of programs) chmodSync(banyan.home.path(name), 0o755);
  model.on("Proceed with ran-facts", [skill("kit:lint"), bash("kit-tool"), bash("ls")], "Done.");
  expect((await banyan.run("/kit:go")).code).toBe(0);
  const { results } = await model.request("Proceed with ran-facts", 1);
  expect(results).toEqual([expect.stringContaining(`Lint with ${root}/rules`), "ran-kit-tool", "README.md"]);
});

test("commands are completed, and an unknown one is refused before anything starts", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({
    ".claude/commands/fix-issue.md": markdown({ description: "Fix one", "argument-hint": "[number]" }, "x"),
    ".claude/skills/lore/SKILL.md": markdown({ "user-invocable": false }, "x"),
    ".claude/commands/win.md": markdown({ shell: "powershell" }, "!`Get-Date`"),
  });
  model.on("is broken", "So it is.");
  const client = await banyan.client();
  const complete = (query: string) => extensions(client)("Commands", { project: project.root, query });
  expect((await complete("")).map(({ text }) => text)).toEqual(["/fix-issue", "/init"]);
  expect(await complete("fxi")).toEqual([{ text: "/fix-issue", detail: "[number] · Fix one" }]);
  expect((await banyan.cli(["doctor"])).stdout).toContain("a shell other than bash");

  await expect(client.start("/fix 12")).rejects.toThrow("There is no command /fix. Did you mean /fix-issue?");
  expect(await client.session("List", { project: project.root })).toEqual([]);
  for (const text of [" /health is broken", "/api/users is broken", "/tmp is broken"]) await client.complete(text);
  expect(model.requests).toHaveLength(3);
});

test("the command line has the built-in commands that make sense there", async ({ banyan, model, project }) => {
  project.commit({ ".claude/commands/ship.md": "Ships it" });
  model.on("Write a CLAUDE.md", { text: "Written.", usage: { input: 1_000_000, output: 0 } });
  model.on("Write that summary now", "Summary.");
  expect((await banyan.run("/help")).stdout).toContain("/ship  Ships it");
  expect(await banyan.run("/cost")).toMatchObject({ code: 1, stderr: expect.stringContaining("--continue") });
  expect(await banyan.run("/model opus")).toMatchObject({ code: 1, stderr: expect.stringContaining("--model") });
  expect((await banyan.run("/init")).stdout).toBe("Written.\n");

  const ask = async (command: string) => (await banyan.run("--continue", command)).stdout;
  expect(await ask("/cost")).toMatch(/^\$\d.* 1000000 tokens in/);
  expect(await ask("/context")).toMatch(/^1000000 of \d+ tokens/);
  expect(await ask("/compact the parser")).toBe("Compacted.\n");
  expect((await model.request("Write that summary now")).user).toContain("the parser");
  expect(await banyan.run("--continue", "/compact")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nothing to compact"),
  });
  expect(await ask("/reload")).toBe("Reloaded.\n");
  expect(model.requests).toHaveLength(2);
});

test.for(["stop", "crash"])(
  "a typed skill's commands do not run again after a %s",
  async (how, { banyan, project }) => {
    const body = "Waiting !`echo ran >> count; sleep 600`";
    banyan.home.write({ ".claude/commands/slow.md": markdown({ "allowed-tools": "Bash" }, body) });
    let client = await banyan.client();
    const session = await client.start("/slow");
    await until("the command", () => project.has("count") && project.read("count"));
    if (how === "stop") {
      await client.session("Stop", { run: session.lead });
      await client.idle(session);
    } else {
      await client.kill();
      client = await banyan.client();
      await client.open(session.id);
    }
    await client.session("Retry", { run: session.lead });
    await until("the refusal", () => notices(client).join().includes("/slow was cut short"));
    expect(project.read("count")).toBe("ran\n");
  },
);
