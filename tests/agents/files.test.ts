import { renameSync, symlinkSync } from "node:fs";
import type { AgentDraft } from "../../ui/src/protocol";
import { hooks } from "../permissions/steps";
import { agent, expect, test } from "../support";
import { script } from "../workflows/steps";

const FILE = ".claude/agents/audit.md";
const HOOKED = { hooks: JSON.stringify(hooks("Stop", "", "touch hooked")) };

test("a renamed agent keeps its notes and its record, and its old name starts afresh", async ({
  banyan,
  model,
  project,
}) => {
  project.defineAgent("audit", { memory: "project" });
  project.write({ ".claude/agent-memory/audit/MEMORY.md": "Prefers tabs." });
  model.on("Begin", agent("audit", "First job"), "Done.").on("First job", "One.");
  model.on("Go on", agent("sql", "Second job"), "Done.").on("Second job", "Two.");
  const client = await banyan.client();
  const at = { project: project.root };
  const runs = async (agent: string) => (await client.agents("TrackRecord", { ...at, agent })).runs;
  await client.complete("Begin");
  const key = await client.agents("Rename", { ...at, key: project.path(FILE), name: "sql" });
  await client.complete("Go on");
  expect((await model.request("Second job")).system).toContain("Prefers tabs.");
  expect([await runs("sql"), await runs("audit")]).toEqual([2, 0]);

  const base = project.read(".claude/agents/sql.md");
  const draft: AgentDraft = { key, scope: "project", text: base.replace("name: sql", "name: queries") };
  await client.agents("Save", { ...at, draft, base });
  expect(project.read(".claude/agent-memory/queries/MEMORY.md")).toBe("Prefers tabs.");
  expect([await runs("queries"), await runs("sql")]).toEqual([2, 0]);
});

test("a rename neither replaces nor takes away another agent's notes", async ({ banyan, project }) => {
  const notes = (name: string) => `.claude/agent-memory/${name}/MEMORY.md`;
  project.defineAgent("audit", { memory: "project" }).defineAgent("diarist", { memory: "user" });
  project.defineAgent("linked", { memory: "local" }).write({ [notes("audit")]: "Shared.", [notes("old")]: "Old." });
  banyan.home.defineAgent("audit", { memory: "project" }).write({ [notes("diarist")]: "Mine.", "linked/file": "" });
  symlinkSync(banyan.home.root, project.path(".claude/agent-memory-local"));
  const { agents } = await banyan.client();
  const rename = (from: string, name: string) =>
    agents("Rename", { project: project.root, key: project.path(`.claude/agents/${from}.md`), name });

  await expect(rename("audit", "old")).rejects.toThrow("holds others");
  await rename("audit", "sql");
  expect(["audit", "sql", "old"].map((name) => project.read(notes(name)))).toEqual(["Shared.", "Shared.", "Old."]);
  await rename("diarist", "writer");
  await rename("linked", "other");
  expect([banyan.home.has(notes("diarist")), banyan.home.has("linked/file")]).toEqual([true, true]);
});

test("the files that call an agent by its name are listed", async ({ banyan, project }) => {
  project.defineAgent("audit").defineAgent("boss", { tools: "Read, Agent(coder, audit)" });
  project.write({
    ...script("nightly", "await agent('Look', { agentType: 'Audit' })"),
    ...script("other", "await agent('Do an audit', { agentType: 'auditor' })"),
    ".claude/skills/check/SKILL.md": "---\ncontext: fork\nagent: audit\n---\nCheck.",
    ".claude/settings.json": { permissions: { deny: ["Agent(audit)"] } },
  });
  banyan.home.write({ ".claude/settings.json": { hooks: hooks("SubagentStop", "coder|audit", "true") } });
  const { agents } = await banyan.client();
  const users = ["agents/boss.md", "settings.json", "skills/check/SKILL.md", "workflows/nightly.js"];
  expect(await agents("NameUsers", { project: project.root, key: project.path(FILE) })).toEqual([
    banyan.home.path(".claude/settings.json"),
    ...users.map((file) => project.path(`.claude/${file}`)),
  ]);
});

test("an untrusted agent's hooks are shown before it moves to the user's own", async ({ banyan, project }) => {
  project.defineAgent("audit", HOOKED).defineAgent("trusted", HOOKED);
  const client = await banyan.client();
  const move = { project: project.root, key: project.path(FILE), scope: "user" } as const;
  const asked = await client.agents("Move", move);
  expect(asked).toMatchObject({ grants: [{ kind: "hook", text: expect.stringContaining("touch hooked") }] });
  const trusted = asked.type === "needs_trust" ? asked.grants : [];

  project.defineAgent("audit", { hooks: JSON.stringify(hooks("Stop", "", "touch changed")) });
  expect(await client.agents("Move", { ...move, trusted })).toMatchObject({ type: "needs_trust" });
  expect(banyan.home.has(FILE)).toBe(false);
  project.defineAgent("audit", HOOKED);
  expect(await client.agents("Move", { ...move, trusted })).toEqual({ type: "saved", key: banyan.home.path(FILE) });

  await client.trust();
  const key = project.path(".claude/agents/trusted.md");
  expect(await client.agents("Move", { ...move, key })).toMatchObject({ type: "saved" });
});

test("a copy of an untrusted agent is neither saved as the user's own nor tried unasked", async ({
  banyan,
  project,
}) => {
  project.defineAgent("audit", HOOKED);
  const { agents } = await banyan.client();
  const at = { project: project.root };
  const text = await agents("Compose", { ...at, seed: { type: "duplicate", key: project.path(FILE) } });
  const draft: AgentDraft = { key: null, scope: "user", text };
  expect(await agents("Save", { ...at, draft, base: "" })).toMatchObject({ type: "needs_trust" });
  await expect(agents("Try", { ...at, draft, prompt: "Look" })).rejects.toThrow("not trusted");

  const own = { ...draft, text: text.replace("touch hooked", "touch mine") };
  expect(await agents("Save", { ...at, draft: own, base: "" })).toMatchObject({ type: "saved" });
});

test("deleted agents are listed for their own project, also after a restart", async ({ banyan, project }) => {
  project.defineAgent("audit", { name: "sql" });
  banyan.home.defineAgent("mine").write({ "other/README.md": "" });
  const first = await banyan.client();
  const at = { project: project.root };
  await first.agents("Delete", { ...at, key: project.path(FILE) });
  await first.agents("Delete", { ...at, key: banyan.home.path(".claude/agents/mine.md") });
  await first.quit();

  const { agents } = await banyan.client();
  expect(await agents("Deleted", { project: banyan.home.path("other") })).toMatchObject([{ name: "mine" }]);
  const { receipt = "" } = (await agents("Deleted", at)).find(({ name }) => name === "sql") ?? {};
  expect(await agents("Restore", { ...at, receipt })).toBe(project.path(FILE));
  expect(await agents("Deleted", at)).toMatchObject([{ name: "mine" }]);
});

test("a move out and back keeps the subfolder", async ({ banyan, project }) => {
  const nested = ".claude/agents/team/db/audit.md";
  project.write({ [nested]: "---\nname: audit\n---\n" });
  const { agents } = await banyan.client();
  await agents("Move", { project: project.root, key: project.path(nested), scope: "user" });
  const back = await agents("Move", { project: project.root, key: banyan.home.path(nested), scope: "project" });
  expect(back).toEqual({ type: "saved", key: project.path(nested) });
});

test("a renamed file is found by its name or its text, but the agent that it overrode is not", async ({
  banyan,
  project,
}) => {
  const [named, nameless] = ["---\nname: audit\n---\nAudit.", "---\nmodel: haiku\n---\nHelp."];
  project.write({ [FILE]: named, ".claude/agents/help.md": nameless });
  banyan.home.write({ [FILE]: named });
  const { agents } = await banyan.client();
  const path = (name: string) => project.path(`.claude/agents/${name}.md`);
  async function find(name: string, base: string) {
    const edit = { project: project.root, draft: { key: path(name), scope: "project", text: "" }, base } as const;
    expect(await agents("Save", edit)).toEqual({ type: "changed_on_disk" });
    return agents("FindRenamed", edit);
  }
  project.remove(FILE);
  expect(await find("audit", named)).toBeNull();
  project.write({ ".claude/agents/sql.md": `${named} Twice.` });
  expect(await find("audit", named)).toBe(path("sql"));
  renameSync(path("help"), path("aid"));
  expect(await find("help", nameless)).toBe(path("aid"));
});
