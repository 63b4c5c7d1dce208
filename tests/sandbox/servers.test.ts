import { readFileSync } from "node:fs";
import { containing, delegate, script } from "../review/steps";
import { filesystem, fixture, search, serverWhere, use, userServers } from "../servers/support";
import { type Banyan, call, expect, test } from "../support";
import { AUTO, lead } from "./steps";

function allow(banyan: Banyan, rule: string): void {
  banyan.home.write({ ".claude/settings.json": { permissions: { allow: [rule] } } });
}

test("from a copy, a server's tool that writes is asked about as leaving, and one that reads is not", async ({
  banyan,
  model,
  project,
}) => {
  const job = () =>
    script(model, "clerk", [
      call("mcp__files__read_text_file", { path: project.path("README.md") }),
      call("mcp__files__write_file", { path: project.path("note"), content: "x" }),
    ]);
  banyan.home.defineAgent("clerk", { tools: "Write, mcp__files" });
  userServers(banyan, { files: filesystem(project.root) });
  allow(banyan, "mcp__files");
  const client = await banyan.client();

  const session = await client.start(job().prompt);
  const request = await client.asked("clerk");
  const reason = containing("not held for review");
  expect(request.ask).toMatchObject({ tool: "mcp__files__write_file", leaves_sandbox: true, rules: [], reason });
  await request.deny();
  await client.idle(session);
  expect(project.has("note")).toBe(false);

  userServers(banyan, { files: { ...filesystem(project.root), sandbox: false } });
  await delegate(client, job().prompt);
  expect([project.has("note"), client.events("asked").length]).toEqual([true, 1]);
});

test("in auto, each start of a server from the project's files is asked about", async ({ banyan, model, project }) => {
  const own = { command: "node", args: ["server.mjs"], env: { STARTS: banyan.home.path("starts") } };
  project.commit({ "server.mjs": readFileSync(fixture("moody")), ".mcp.json": { mcpServers: { own } } });
  allow(banyan, "mcp__own");
  const turn = lead(model, search(), search(), use("mcp__own__whereabouts"), use("mcp__own__crash"));
  const client = await banyan.client();
  await client.trust();
  const starting = { leaves_sandbox: true, reason: containing("`server.mjs` may run files that agents have changed") };

  const session = await client.start(turn.prompt, AUTO);
  const first = await client.asked();
  expect(first.ask).toMatchObject({ tool: "McpSearch", ...starting });
  await first.deny();
  const second = await client.asked();
  expect(banyan.home.has("starts")).toBe(false);
  await second.allow();
  await client.idle(session);
  expect((await turn.results())[2]).toContain(project.root);

  await serverWhere(client, ({ state }) => state === "failed");
  await client.start(lead(model, use("mcp__own__whereabouts")).prompt, AUTO);
  expect((await client.asked()).ask).toMatchObject({ tool: "mcp__own__whereabouts", ...starting });
  expect(banyan.home.read("starts")).toMatch(/^\d+\n$/);
});

test("in auto, an agent that names such a server does not start it unasked", async ({ banyan, model, project }) => {
  project.commit({ "server.mjs": readFileSync(fixture("moody")) });
  userServers(banyan, { own: { command: "node", args: [project.path("server.mjs")] } });
  banyan.home.defineAgent("clerk", { tools: "mcp__own" });
  const client = await banyan.client();

  await client.start(script(model, "clerk", [search()], {}).prompt, AUTO);

  expect((await client.asked("clerk")).ask).toMatchObject({ tool: "McpSearch", leaves_sandbox: true });
});
