import { createHash } from "node:crypto";
import { containing } from "../review/steps";
import { agent, bash, type Client, call, expect, hold, test } from "../support";
import { script, workflows } from "../workflows/steps";
import { bypassing, commands, GUARD, hooks, opened, waiting } from "./steps";

const SETTINGS = ".claude/settings.json";
const definition = (name: string, more: string) => `---\nname: ${name}\ndescription: Helps.\n${more}\n---\nHelp.\n`;

function save(client: Client, text: string, key: string | null = null, base = "") {
  return client.agents("Save", { project: client.project, draft: { key, scope: "project", text }, base });
}

test("any folder can be trusted from the terminal, and the trust withdrawn", async ({ banyan, model, project }) => {
  expect((await banyan.cli(["trust"])).stdout).toBe(`${project.root} is trusted.\n`);
  project.write({
    [SETTINGS]: { permissions: { allow: ["Bash(touch *)"] }, env: { TOKEN: "hush" }, apiKeyHelper: "true hush" },
    ".claude/launch.json": { configurations: [{ name: "web", runtimeExecutable: "npm" }] },
  });
  const touch = async (file: string) => {
    await banyan.run(commands(model, `touch ${file}`).prompt);
    return project.has(file);
  };
  expect(await touch("early")).toBe(false);

  const { stdout } = await banyan.cli(["trust"]);
  expect(stdout).toMatch(/Bash\(touch \*\)\n.*Variable TOKEN\n.*Key helper true\n.*Launch configuration web\n/);
  expect(await touch("trusted")).toBe(true);
  await banyan.cli(["trust", "--revoke"]);
  expect(await touch("late")).toBe(false);
});

test("what is added to a trusted folder waits alone, and its guard goes on", async ({ banyan, model, project }) => {
  project.write({ [SETTINGS]: { hooks: hooks("PreToolUse", "Bash", GUARD) } });
  const client = await banyan.client();
  await client.trust();
  project.defineAgent("diarist", { memory: "user" });
  project.write({ [SETTINGS]: { hooks: hooks("PreToolUse", "Bash", GUARD, "touch added") } });

  expect(await waiting(client)).toEqual([containing("touch added"), containing("(for diarist)")]);
  const results = await bypassing(client, model, "rm README.md", "echo fine");
  expect(results).toEqual([containing("Nothing is removed here"), containing("fine")]);
  expect([project.has("README.md"), project.has("added")]).toEqual([true, false]);
});

test("a changed guard blocks until the user trusts it or leaves it off", async ({ banyan, model, project }) => {
  const guard = (command: string) => project.write({ [SETTINGS]: { hooks: hooks("PreToolUse", "Bash", command) } });
  guard(GUARD);
  const client = await banyan.client();
  await client.trust();
  guard(`touch second; ${GUARD}`);
  expect(await bypassing(client, model, "rm README.md")).toEqual([containing("has changed")]);
  expect([project.has("README.md"), project.has("second")]).toEqual([true, false]);

  await client.trust();
  expect(await bypassing(client, model, "rm README.md")).toEqual([containing("Nothing is removed here")]);

  const harmless = { type: "command", command: GUARD, async: true };
  project.write({ [SETTINGS]: { hooks: { PreToolUse: [{ matcher: "WebFetch", hooks: [harmless] }] } } });
  await waiting(client);
  expect(await bypassing(client, model, "rm README.md")).toEqual([containing("has changed")]);

  guard("touch third");
  const grants = (await opened(client)).waiting;
  const declined = await client.setup("DecideGrants", { project: project.root, accepted: false, grants });
  expect(declined).toMatchObject({ trusted: true, asks_trust: false });
  await bypassing(client, model, "rm README.md");
  expect([project.has("README.md"), project.has("third")]).toEqual([false, false]);
});

test("a definition's changed guard blocks its run, which goes on once it is trusted", async ({
  banyan,
  model,
  project,
}) => {
  const define = (command: string) =>
    project.defineAgent("cleaner", { hooks: JSON.stringify(hooks("PreToolUse", "Bash", command)) });
  define(GUARD);
  const client = await banyan.client();
  await client.trust();
  define("touch guarded");
  const again = hold(bash("echo second"));
  model.on("Begin", agent("cleaner", "Clean up"), "Done.").on("Clean up", bash("echo first"), again, "Cleaned.");
  const session = await client.start("Begin");
  await again.reached();
  expect(project.has("guarded")).toBe(false);
  await client.trust();
  again.release();
  await client.idle(session);
  expect((await model.request("Clean up", 2)).results).toEqual([containing("has changed"), containing("second")]);
  expect(project.has("guarded")).toBe(true);
});

test("the user's own save needs no question, and vouches for nothing else", async ({ banyan, model, project }) => {
  const theirs = definition("theirs", `memory: user\nhooks: ${JSON.stringify(hooks("Stop", "", "./theirs"))}`);
  project.write({ ".claude/agents/theirs.md": theirs });
  banyan.home.write({ ".claude/agent-memory/diarist/MEMORY.md": "Prefers tabs." });
  const client = await banyan.client();
  const before = await waiting(client);
  await save(client, definition("diarist", "memory: user"));
  const key = project.path(".claude/agents/theirs.md");
  await save(client, theirs.replace("Helps.", "Helps more."), key, theirs);
  expect(await waiting(client)).toEqual(before);
  await client.agents("Rename", { project: project.root, key, name: "renamed" });
  expect(await waiting(client)).toEqual([containing("./theirs"), containing("(for renamed)")]);

  model.on("Begin", agent("diarist", "Recall"), "Done.").on("Recall", "Tabs.");
  await client.complete("Begin");
  expect((await model.request("Recall")).system).toContain("Prefers tabs.");
});

test("a workflow that the user saved starts unasked, until someone changes it", async ({ banyan, model, project }) => {
  const client = await banyan.client();
  const [source = ""] = Object.values(script("mine", "return 1"));
  await workflows(client)("Save", { project: project.root, name: "mine", source, for_user: false });
  model.always("Begin", call("Workflow", { name: "mine" }), "Done.");
  await client.complete("Begin");
  expect(client.runs({ kind: "workflow" })).toMatchObject([{ status: "completed" }]);

  project.write(script("mine", "return 2"));
  await client.start("Begin");
  await client.asked("lead");
});

test("trust that the first release recorded still holds, also for git", async ({ banyan, model, project }) => {
  const digest = (text: string) => createHash("sha256").update(text).digest("hex");
  const permissions = { allow: ["Bash(touch *)"] };
  project.write({
    [SETTINGS]: { permissions, env: { COLOUR: "green" }, model: "haiku", hooks: hooks("PreToolUse", "Bash", GUARD) },
    ".claude/settings.local.json": { permissions: { allow: ["Bash(make)"] } },
  });
  project.git("config", "filter.vault.clean", "rev");
  const grants = [
    ["allow_rule", "Bash(touch *)"],
    ["variable", "COLOUR=green"],
    ["variable", 'model="haiku" (a setting)'],
    ["hook", `PreToolUse on "Bash": ${GUARD}`],
  ].map((grant) => digest(JSON.stringify(grant)));
  const record = { folder: project.root, trusted: true, grants, approved: ["Bash(make)"] };
  banyan.data.write({ [`trust/${digest(project.root)}.json`]: record });

  const client = await banyan.client();
  expect(await opened(client)).toMatchObject({ trusted: true, waiting: [], asks_trust: false });
  const { prompt, results } = commands(model, "touch made", "git status --short", "rm made");
  await client.complete(prompt);
  expect((await results()).slice(1)).toEqual([containing("?? made"), containing("Nothing is removed here")]);

  await save(client, definition("diarist", "memory: user"));
  project.write({ ".claude/settings.local.json": { apiKeyHelper: "./key" } });
  expect(await waiting(client)).toEqual(["./key"]);
});
