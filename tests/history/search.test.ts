import type { SearchHit } from "../../ui/src/protocol";
import { agent, BACKGROUND, bash, expect, read, test } from "../support";
import { marked } from "./steps";

test("messages, replies, thinking and tools of every run are found, each once", async ({ banyan, model, project }) => {
  project.commit({ "pay.rs": "fn refund_ledger() {}\n" });
  model.on("Begin here", agent("explorer", "请审查支付模块"), "All is well.");
  model.on("请审查支付模块", read(project.path("pay.rs")), {
    thinking: "Perhaps a walrus.",
    text: "The ledger holds.",
  });
  const client = await banyan.client();
  const session = await client.complete("Begin here");
  const explorer = await client.run("explorer");
  const find = async (query: string) => {
    const { hits } = await client.history("Search", { query, limit: 20 });
    return hits.map((hit) => [hit.agent, hit.source.type, marked(hit)]);
  };

  expect(await find("支付")).toEqual([["explorer", "message", "请审查[支付]模块"]]);
  expect(await find("walr")).toEqual([["explorer", "thinking", "Perhaps a [walr]us."]]);
  expect(await find("ledger")).toEqual([
    ["explorer", "reply", "The [ledger] holds."],
    ["explorer", "call", expect.stringContaining("refund_[ledger]")],
  ]);
  expect(await find("pay.rs")).toEqual([["explorer", "call", expect.stringContaining("[pay.rs]")]]);

  const [hit] = (await client.history("Search", { query: "holds", limit: 1 })).hits;
  expect(hit).toMatchObject({ run: explorer.id, session: { id: session.id } });
  const event = await client.session("Event", { session: session.id, seq: hit?.seq ?? 0 });
  expect(event.body).toMatchObject({ turn: { text: "The ledger holds." } });
});

test("a background command's output is found in its own run", async ({ banyan, model }) => {
  model.always("Start it", bash("printf 'narw%s' hal", BACKGROUND), "Started.");
  const client = await banyan.client();
  await client.complete("Start it", { mode: "bypassPermissions" });
  const shell = await client.finished({ kind: "shell" });
  const { hits } = await client.history("Search", { query: "narwhal", limit: 5 });
  expect(hits).toMatchObject([{ run: shell.id, source: { type: "output" } }]);
});

test("search follows renaming and deleting, across folders and processes", async ({ banyan, model }) => {
  model.on("First topic", "An otter.").on("Second topic", "Another otter.").on("Third topic", "The last otter.");
  const find = async (...words: string[]) =>
    (await banyan.json<SearchHit[]>("sessions", "search", ...words)).map(marked);
  const client = await banyan.client();
  const first = await client.complete("First topic");
  const cwd = banyan.newProject("other").root;
  await banyan.cli(["run", "Second topic"], { cwd });
  expect(await find("otter")).toEqual(["Another [otter].", "An [otter]."]);

  await client.session("Rename", { session: first.id, title: "水獭 notes" });
  expect(await find("水獭")).toEqual(["[水獭] notes"]);

  const [second] = await banyan.json<SearchHit[]>("sessions", "search", "another");
  expect((await banyan.cli(["sessions", "search", "another"])).stdout).toMatch(
    new RegExp(`^${second?.session.id}  Second topic · ${cwd} · lead · \\d+s ago\n    Another otter.\n$`),
  );
  expect((await banyan.cli(["sessions", "delete", second?.session.id ?? ""])).code).toBe(0);
  await client.complete("Third topic");
  expect(await find("otter")).toEqual(["The last [otter].", "An [otter]."]);
  expect(await find("second")).toEqual([]);
  expect((await banyan.cli(["sessions", "search", "otter", "--limit", "1"])).stderr).toContain("more hits");
});

test("a hit that was rewound says so, and the export leaves it out", async ({ banyan, model }) => {
  model.on("Keep this", "A heron stays.").on("Drop this", "A heron goes.");
  const client = await banyan.client();
  const session = await client.complete("Keep this");
  await client.send(session.lead, "Drop this");
  await client.idle(session);
  const seq = client.events("mail_read").at(-1)?.seq ?? 0;
  await client.forceUndo({ type: "rewind", session: session.id, seq });

  const { hits } = await client.history("Search", { query: "heron", limit: 5 });
  expect(hits.map((hit) => [marked(hit), hit.rewound])).toEqual([
    ["A [heron] goes.", true],
    ["A [heron] stays.", false],
  ]);
  const markdown = await client.history("Export", { session: session.id, format: "markdown" });
  expect([markdown.includes("stays"), markdown.includes("goes")]).toEqual([true, false]);
});

test("running a session builds no index, and a query past the limit is refused", async ({ banyan, model }) => {
  model.on("Just run", "Ran.");
  await banyan.run("Just run");
  expect(banyan.data.has("index.v1.db")).toBe(false);
  expect(await banyan.cli(["sessions", "search", "a".repeat(501)])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("at most 500"),
  });
  expect(await banyan.cli(["sessions", "search", '"*('])).toEqual({
    code: 0,
    stdout: "",
    stderr: "Nothing was found.\n",
  });
  await banyan.json("sessions", "search", "ran");
  expect(banyan.data.has("index.v1.db")).toBe(true);
});

test("processes that search at once share one index", async ({ banyan, model }) => {
  model.on("Name a bird", "A plover.");
  await banyan.run("Name a bird");
  const searches = Array.from({ length: 4 }, () => banyan.json<SearchHit[]>("sessions", "search", "plover"));
  expect((await Promise.all(searches)).flat().map(marked)).toEqual(Array(4).fill("A [plover]."));
});
