import type { AgentEntry } from "../../ui/src/protocol";
import { agent, bash, type Client, call, expect, hold, read, test, until, write } from "../support";

const FILE = ".claude/agents/audit.md";

function listed(client: Client, fits: (entry: AgentEntry) => boolean) {
  const find = async () => (await client.agents("List", { project: client.project })).entries.find(fits);
  return until("the definition to be reloaded", find);
}

test("a CRLF file with a colon in its description dispatches as the LF file does", async ({
  banyan,
  model,
  project,
}) => {
  const text = "---\nname: audit\ndescription: Checks: style\ntools: Read\n---\nFirst line.\nSecond line.\n";
  model.on("Go on", agent("audit", "Look closely"), "Done.");
  model.on("Look closely", "Fine.");
  for (const saved of [text, `\ufeff${text.replaceAll("\n", "\r\n")}`]) {
    project.write({ [FILE]: saved });
    expect((await banyan.run("Go on")).code).toBe(0);
  }
  const [plain, windows] = model.requestsTo("Look closely");
  expect(plain?.system).toContain("First line.\nSecond line.");
  expect([windows?.system, windows?.tools]).toEqual([plain?.system, ["Read"]]);
  expect(model.requestsTo("Go on").at(-1)?.user).toContain("- audit: Checks: style\n");
});

test("tools after a description of unindented lines are all that the agent gets", async ({
  banyan,
  model,
  project,
}) => {
  project.write({
    [FILE]: '---\nname: audit\ndescription: Audits\nContext: a PR\nuser: "hi"\n\nand more\ntools: Read\n---\nAudit.',
  });
  model.on("Go on", agent("audit", "Look closely"), "Done.");
  model.on("Look closely", write(project.path("x"), "x"), "Refused.");
  await banyan.run("--permission-mode", "bypassPermissions", "Go on");
  expect((await model.request("Look closely", 0)).tools).toEqual(["Read"]);
  expect(project.has("x")).toBe(false);
});

test("a pattern in the tool list is enforced", async ({ banyan, model, project }) => {
  project.defineAgent("audit", { tools: "Bash(git log:*)" });
  model.on("Go on", agent("audit", "Look closely"), "Done.");
  model.on("Look closely", bash("git log --oneline"), bash("git log && touch x"), "Looked.");
  await banyan.run("--permission-mode", "bypassPermissions", "Go on");
  expect((await model.request("Look closely", 1)).news).toContain("Update");
  expect(project.has("x")).toBe(false);
});

test("a run keeps its version when the file is rewritten, and the last good one outlives a break", async ({
  banyan,
  model,
  project,
}) => {
  project.defineAgent("audit", { tools: "Read" }, "Version one.");
  const reading = hold(read(project.path("README.md")));
  model.on("Go on", agent("audit", "First job"), agent("audit", "Second job"), "Done.");
  model.on("First job", reading, "One.");
  model.on("Second job", "Two.");
  const client = await banyan.client();
  const session = await client.start("Go on");
  await reading.reached();

  project.defineAgent("audit", { tools: "Grep", description: "Audits the second way." }, "Version two.");
  await listed(client, ({ tools }) => tools?.[0] === "Grep");
  project.write({ [FILE]: "---\nname: audit\ntools: Bash\n" });
  const entry = await listed(client, ({ problems }) => problems[0]?.message.includes("never closed") ?? false);
  expect(entry).toMatchObject({ state: "stale", tools: ["Grep"], problems: [{ line: 1, severity: "error" }] });
  reading.release();
  await client.idle(session);

  expect(await model.request("First job", 1)).toMatchObject({
    tools: ["Read"],
    system: expect.stringContaining("Version one."),
  });
  expect(await model.request("Second job", 0)).toMatchObject({
    tools: ["Grep"],
    system: expect.stringContaining("Version two."),
  });
  expect((await model.request("Go on", 1)).news).toContain("Audits the second way.");
});

test("definitions follow a branch switch", async ({ banyan, project }) => {
  project.git("switch", "--quiet", "--create", "other");
  project.defineAgent("audit").commit().git("switch", "--quiet", "main");
  const client = await banyan.client();
  await listed(client, ({ id }) => id === "explorer");
  project.git("switch", "--quiet", "other");
  expect(await listed(client, ({ id }) => id === "audit")).toMatchObject({ scope: "project", state: "loaded" });
});

test("with 500 definitions the lead's list is short, and a search finds any of them", async ({
  banyan,
  model,
  project,
}) => {
  for (let number = 0; number < 500; number++) {
    project.defineAgent(`specialist-for-area-${number}`, {
      description: `Handles k${number}z. ${"It is thorough. ".repeat(40)}`,
    });
  }
  model.on("Go on", call("FindAgents", { query: "k499z" }), agent("specialist-for-area-499", "Look closely"), "Done.");
  model.on("Look closely", "Fine.");
  expect((await banyan.run("Go on")).code).toBe(0);
  expect((await model.request("Go on", 0)).user.length).toBeLessThan(13_000);
  expect((await model.request("Go on", 1)).news).toContain("- specialist-for-area-499: Handles k499z.");
  expect(model.requestsTo("Look closely")).toHaveLength(1);
});
