import { agent, BACKGROUND, expect, read, test, write } from "../support";
import { count, markdown, notices, say } from "./steps";

const FILES = {
  "CLAUDE.md": "ROOT-RULE",
  "api/CLAUDE.md": "API-RULE",
  "api/a.ts": "a",
  "api/b.ts": "b",
  "db/init.sql": "select 1;",
  ".claude/rules/sql.md": markdown({ paths: '"**/*.sql"' }, "SQL-RULE"),
};

test("nested instructions and path rules arrive once, with the first matching read", async ({
  banyan,
  model,
  project,
}) => {
  project.commit(FILES);
  model.on(
    "Begin",
    read("README.md"),
    [read("api/a.ts"), read("api/b.ts")],
    read("db/init.sql"),
    read("api/a.ts"),
    "Done.",
  );
  const client = await banyan.client();
  await client.complete("Begin");

  const counts = model.requests.map(({ raw }) =>
    ["ROOT-RULE", "API-RULE", "SQL-RULE"].map((rule) => count(raw, rule)).join(),
  );
  expect(counts).toEqual(["1,0,0", "1,0,0", "1,1,0", "1,1,1", "1,1,1"]);
  expect(new Set(model.requests.map(({ system }) => system)).size).toBe(1);
  expect(notices(client)).toEqual(["Loaded api/CLAUDE.md", "Loaded .claude/rules/sql.md"]);
});

test("they outlast compaction and a restart, as they were first read", async ({ banyan, model, project }) => {
  project.commit(FILES);
  model.on("Begin", read("api/a.ts"), "Done.").on("Write that summary now", "Summary.");
  model.on("Go on", read("api/b.ts"), "Done again.");
  const first = await banyan.client();
  const session = await first.complete("Begin");
  project.write({ "api/CLAUDE.md": "CHANGED-RULE" });
  await first.session("Compact", { run: session.lead, focus: "" });
  await first.event("compacted");
  await first.quit();

  await say(await banyan.client(), session, "Go on");
  for (const { raw } of model.requestsTo("Go on"))
    expect([count(raw, "API-RULE"), count(raw, "CHANGED-RULE")]).toEqual([1, 0]);
  expect(model.requestsTo("Go on")).toHaveLength(2);
});

test("a reload brings the changed files and new skills", async ({ banyan, model, project }) => {
  project.commit(FILES);
  model.on("Begin", read("api/a.ts"), "Done.").on("Go on", read("api/a.ts"), "Done again.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  project.write({ "CLAUDE.md": "NEW-ROOT", "api/CLAUDE.md": "NEW-API", ".claude/skills/ship/SKILL.md": "Ships it" });
  await client.session("ReloadContext", { session: session.id });
  await say(client, session, "Go on");

  const last = await model.request("Go on", 1);
  for (const news of ["NEW-ROOT", "NEW-API", "- ship: Ships it"]) expect(last.user).toContain(news);
  expect(last.tools).toContain("Skill");
  expect(last.system).toBe(model.requests[0]?.system);
});

test("each subagent gets them too, also in an isolated copy, unless it omits them", async ({
  banyan,
  model,
  project,
}) => {
  project.defineAgent("bare", { tools: "Read", omitClaudeMd: true }).commit(FILES);
  model
    .on("Begin", agent("bare", "Glance"), agent("coder", "Extend", BACKGROUND), "Started.")
    .always("<task-result", "Seen.");
  model.on("Glance", read("api/a.ts"), "Seen it.").on("Extend", write("api/c.ts", "c"), "Added.");
  await (await banyan.client()).complete("Begin");

  expect((await model.request("Extend", 1)).user).toContain("API-RULE");
  expect(model.requests.filter(({ raw }) => raw.includes("API-RULE"))).toHaveLength(1);
});

test("an instruction file that Read is denied stays out", async ({ banyan, model, project }) => {
  project.commit({ ...FILES, ".claude/settings.json": { permissions: { deny: ["Read(api/CLAUDE.md)"] } } });
  model.on("Begin", read("api/a.ts"), "Done.");
  await (await banyan.client()).complete("Begin");
  expect((await model.request("Begin", 1)).raw).not.toContain("API-RULE");
});
