import { readFileSync } from "node:fs";
import { agent, call, expect, fork, test } from "../support";
import { EVERYTHING, filesystem, list, moody, perform, search, serverWhere, use, userServers } from "./support";

test("without a server there are no tools for servers", async ({ banyan, model }) => {
  const { tools } = await perform(await banyan.client(), model);
  expect(tools.filter((name) => /mcp/i.test(name))).toEqual([]);
});

test("the lead finds a tool and calls it, and its tool list never changes", async ({ banyan, model, project }) => {
  project.write({ ".mcp.json": { mcpServers: { demo: EVERYTHING, files: filesystem(".") } } });
  model.on(
    "Add them",
    search("sum of two numbers"),
    use("mcp__demo__get-sum", { a: 19, b: 23 }),
    use("mcp__files__write_file", { path: project.path("sum.txt"), content: "42" }),
    "It is 42.",
  );
  const { code, stdout } = await banyan.run(
    "Add them",
    "--trust",
    "--allowedTools",
    "mcp__demo mcp__files__write_file",
  );

  expect({ code, stdout }).toEqual({ code: 0, stdout: "It is 42.\n" });
  const [found, sum] = (await model.request("Add them", 3)).results;
  expect(found).toMatch(/^mcp__demo__get-sum\n.*\nInput schema: .*"a":/);
  expect(sum).toContain("42");
  expect(project.read("sum.txt")).toBe("42");
  expect(new Set(model.requests.map(({ body }) => JSON.stringify(body.tools))).size).toBe(1);
  expect(model.requests[0]?.tools.filter((name) => /mcp/i.test(name))).toEqual(["McpSearch", "McpCall"]);
  await banyan.noStrays();
});

test("an agent gets the tools that it names directly, and no others", async ({ banyan, model }) => {
  userServers(banyan, { demo: EVERYTHING, unused: moody() });
  banyan.home.defineAgent("parrot", { tools: "Read, mcp__demo__echo" });
  const others = [call("mcp__demo__get-env"), use("mcp__demo__get-env")];
  model.on("Repeat this", [call("mcp__demo__echo", { message: "你好" }), ...others], "Repeated.");
  const client = await banyan.client();
  await perform(client, model, agent("parrot", "Repeat this"));

  const { tools, results } = await model.request("Repeat this", 1);
  expect(tools).toEqual(["Read", "mcp__demo__echo"]);
  expect(results).toEqual(["Echo: 你好", ...others.map(() => expect.stringContaining("You have no tool"))]);
  expect((await list(client)).map(({ state }) => state)).toEqual(["ready", "idle"]);
});

test("a definition's own server adds to its tools and serves no other agent", async ({ banyan, model }) => {
  banyan.home.defineAgent("clerk", { tools: "Read", mcpServers: JSON.stringify([{ desk: moody() }]) });
  userServers(banyan, { other: moody("--extra-tools=1") });
  model.on("Look around", call("mcp__desk__whereabouts"), "Looked.");
  const client = await banyan.client();
  const lead = await perform(client, model, agent("clerk", "Look around"), use("mcp__desk__whereabouts"));

  expect((await model.request("Look around", 1)).lastResult).toMatch(/^pid \d+/);
  expect(lead.lastResult).toBe("No server has a tool named mcp__desk__whereabouts.");
});

test("a named server with too many tools is reached by search, within the agent's list", async ({ banyan, model }) => {
  userServers(banyan, { large: moody("--extra-tools=300"), other: moody() });
  banyan.home.defineAgent("clerk", { tools: "mcp__large", disallowedTools: "mcp__large__crash" });
  const forbidden = [use("mcp__other__whereabouts"), use("mcp__large__crash"), use("Bash", { command: "touch x" })];
  model.on("Look around", search(), use("mcp__large__extra_299"), forbidden, "Looked.");
  await perform(await banyan.client(), model, agent("clerk", "Look around"));

  const { tools, results } = await model.request("Look around", 3);
  expect(tools).toEqual(["McpSearch", "McpCall"]);
  expect(results[0]).toMatch(/mcp__large__whereabouts.* and 105 more$/);
  expect(results[0]).not.toMatch(/crash|mcp__other/);
  expect(results.slice(1)).toEqual([
    "299",
    expect.stringContaining("not one of this agent's tools"),
    expect.stringContaining("not one of this agent's tools"),
    expect.stringContaining("must be a name that McpSearch gave"),
  ]);
});

test("a server does not make a read-only agent a writer", async ({ banyan, model }) => {
  userServers(banyan, { desk: moody() });
  banyan.home.defineAgent("reader", { disallowedTools: "Write, Edit", mcpServers: "[]" });
  model.on("Look around", "Looked.");
  const client = await banyan.client();
  await perform(client, model, agent("reader", "Look around"));

  expect((await model.request("Look around")).tools).not.toContain("McpCall");
  expect((await client.run("reader")).read_only).toBe(true);
});

test("rules, hooks and approvals see the real name and input", async ({ banyan, model }) => {
  userServers(banyan, { demo: EVERYTHING });
  const hook = { type: "command", command: `cat > ${banyan.home.path("seen.json")}` };
  banyan.home.write({
    ".claude/settings.json": {
      permissions: { deny: ["mcp__demo__get-env"] },
      hooks: { PreToolUse: [{ matcher: "mcp__demo__echo", hooks: [hook] }] },
    },
  });
  const echo = (message: string) => use("mcp__demo__echo", { message });
  model.on("Try them", search(), use("mcp__demo__get-env"), echo("one"), echo("two"), "Tried.");
  const client = await banyan.client();
  const session = await client.start("Try them", { mode: "default" });

  const request = await client.asked();
  expect(request.ask).toMatchObject({ tool: "mcp__demo__echo", rules: ["mcp__demo__echo"] });
  await request.allow("session");
  await client.idle(session);
  const [names, ...results] = (await model.request("Try them", 4)).results;
  expect(names).toContain("mcp__demo__echo");
  expect(names).not.toContain("get-env");
  expect(results).toEqual([expect.stringContaining("mcp__demo__get-env denies"), "Echo: one", "Echo: two"]);
  expect(JSON.parse(banyan.home.read("seen.json"))).toMatchObject({
    tool_name: "mcp__demo__echo",
    tool_input: { message: "two" },
  });
});

test("plan mode lets only the tools run that a server marks as reading", async ({ banyan, model, project }) => {
  userServers(banyan, { files: filesystem(project.root) });
  model.on(
    "Plan it",
    search("file"),
    use("mcp__files__read_text_file", { path: project.path("README.md") }),
    use("mcp__files__write_file", { path: project.path("x"), content: "x" }),
    "Planned.",
  );
  await banyan.run("Plan it", "--permission-mode", "plan", "--allowedTools", "mcp__files");

  expect((await model.request("Plan it", 3)).results.slice(1)).toEqual([
    "# Sample\n",
    expect.stringContaining("Plan mode is on"),
  ]);
  expect(project.has("x")).toBe(false);
});

test("a long result is cut and kept whole, and images and resources pass", async ({ banyan, model, project }) => {
  const long = Array.from({ length: 20_000 }, (_, line) => `line ${line}`).join("\n");
  project.write({ "long.txt": long });
  userServers(banyan, { demo: EVERYTHING, files: filesystem(project.root) });
  const request = await perform(
    await banyan.client(),
    model,
    use("mcp__files__read_text_file", { path: project.path("long.txt") }),
    use("mcp__demo__get-tiny-image"),
    use("mcp__demo__list_resources"),
    ({ lastResult }) => use("mcp__demo__read_resource", { uri: JSON.parse(lastResult).resources[0].uri }),
  );

  const cut = request.results[0] ?? "";
  expect(cut.length).toBeLessThan(31_000);
  expect(cut).toMatch(/^line 0\n.*line 19999$/s);
  expect(readFileSync(cut.match(/whole output in (\S+)\]/)?.[1] ?? "", "utf8")).toBe(long);
  expect(request.texts("image")).toEqual([expect.stringMatching(/^iVBOR/)]);
  expect(request.lastResult).toMatch(/^# /);
});

test("a tool's error and a broken image reach the model as text", async ({ banyan, model }) => {
  userServers(banyan, { "my desk": moody() });
  const calls = ["refuse", "bad_picture", "missing"].map((tool) => use(`mcp__my_desk__${tool}`));
  const { parts } = await perform(await banyan.client(), model, calls);

  expect(parts.filter(({ kind }) => kind === "result" || kind === "image")).toMatchObject([
    { text: "No such ticket.", isError: true },
    { text: expect.stringContaining("an image that cannot be read"), isError: false },
    { text: "No server has a tool named mcp__my_desk__missing.", isError: true },
  ]);
});

test("a tool that a server adds later can be called", async ({ banyan, model }) => {
  userServers(banyan, { desk: moody() });
  const client = await banyan.client();
  await perform(client, model, use("mcp__desk__grow"));
  await serverWhere(client, ({ tools }) => tools.some(({ name }) => name === "mcp__desk__sprout"));

  expect((await perform(client, model, use("mcp__desk__sprout"))).lastResult).toBe("Sprouted.");
});

test("a server that a definition names but nobody configured is reported", async ({ banyan, model }) => {
  banyan.home.defineAgent("clerk", { tools: "Read, mcp__desk__whereabouts", mcpServers: "[drawer]" });
  model.on("Look around", "Looked.");
  const client = await banyan.client();
  await perform(client, model, agent("clerk", "Look around"));

  expect(client.events("notice").map(({ body }) => body.text)).toEqual([
    "No trusted server is configured for mcp__desk__whereabouts, mcp__drawer.",
  ]);
});

test("a fork, and a run resumed after a restart, keep their servers' tools", async ({ banyan, model }) => {
  banyan.home.defineAgent("clerk", { tools: "Agent", mcpServers: JSON.stringify([{ desk: moody() }]) });
  model.on("Split up", fork("Look around"), "Done.");
  model.on("Look around", call("mcp__desk__grow"), "Looked.");
  model.on("Once more", call("mcp__desk__whereabouts"), "Done.");
  await banyan.run("Split up", "--agent", "clerk", "--allowedTools", "mcp__desk");
  await banyan.run("Once more", "--continue", "--allowedTools", "mcp__desk");

  expect((await model.request("Look around", 1)).lastResult).toBe("Grown.");
  expect((await model.request("Once more", 1)).lastResult).toMatch(/^pid/);
  expect(new Set(model.requests.map(({ body }) => JSON.stringify(body.tools))).size).toBe(1);
});
