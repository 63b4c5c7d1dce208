import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { call, expect, fail, MODELS, type Reply, test } from "../support";
import { perform } from "./support";

/** A site on loopback, with the paths that it was asked for. */
async function site(answer: RequestListener) {
  const visits: string[] = [];
  const server = createServer((request, response) => {
    visits.push(request.url ?? "");
    answer(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  return { visits, byAddress: `http://127.0.0.1:${port}`, byName: `http://localhost:${port}` };
}

const page = () => site((_, response) => response.setHeader("content-type", "text/html").end("<h1>Notes</h1>"));
const webFetch = (url: string) => call("WebFetch", { url, prompt: "Summarise it" });
const WEB_SEARCH = call("WebSearch", { query: "banyan roots", blocked_domains: ["ads.test"] });
const HITS = [
  { url: "https://trees.test/roots", title: "Roots", content: "They hang.", description: "They hang." },
  { url: "https://ads.test/", title: "Buy" },
];

function events(...list: { type: string; [field: string]: unknown }[]): Reply {
  return { raw: list.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("") };
}

test("a private address needs approval in every mode, by address or by name", async ({ banyan, model }) => {
  const { visits, byAddress, byName } = await page();
  model.on("Fetch", webFetch(byAddress), webFetch(byName), "Fetched.");
  banyan.home.write({ ".claude/settings.json": { permissions: { allow: ["WebFetch"] } } });
  const client = await banyan.client();
  await client.start("Fetch", { mode: "bypassPermissions" });

  await (await client.asked()).deny();
  const second = await client.asked();
  expect(second.ask).toMatchObject({
    reason: expect.stringContaining("private"),
    rules: ["WebFetch(domain:localhost)"],
  });
  expect(visits).toEqual([]);
  await second.allow();
  expect((await model.request("Fetch", 2)).results).toEqual([expect.stringContaining("denied"), "# Notes"]);
});

test("domain rules decide, and a redirect to another host passes them anew", async ({ banyan, model }) => {
  const target = await page();
  const start = await site((_, response) => response.writeHead(302, { location: target.byName }).end());
  banyan.home.write({ ".claude/settings.json": { permissions: { allow: ["WebFetch(domain:127.0.0.1)"] } } });
  model.always("Fetch", webFetch(start.byAddress), ({ lastResult, step }) =>
    step === 1 ? webFetch(lastResult.split(" ").at(-1) ?? "") : lastResult,
  );

  expect((await banyan.run("Fetch")).stdout).toContain("nobody is there to ask");
  expect([start.visits, target.visits]).toEqual([["/"], []]);
  expect((await banyan.run("Fetch", "--allowedTools", "WebFetch(domain:localhost)")).stdout).toBe("# Notes\n");
  banyan.project.write({ ".claude/settings.json": { permissions: { deny: ["WebFetch(domain:localhost)"] } } });
  expect((await banyan.run("Fetch", "--allowedTools", "WebFetch(domain:localhost)")).stdout).toContain("denies this");
  expect(target.visits).toEqual(["/"]);
});

test("the proxy of the settings carries fetches and searches", async ({ banyan, model }) => {
  const direct = await page();
  const proxy = await site((_, response) => response.end(JSON.stringify({ results: HITS })));
  // Loopback never goes through a proxy, so this is the same server by another address.
  const address = direct.byAddress.replace("127.0.0.1", "0.0.0.0");
  banyan.settings({ models: { proxy: proxy.byAddress }, web: { searxng_url: address } });
  banyan.home.write({ ".claude/settings.json": { permissions: { allow: ["WebFetch(domain:0.0.0.0)"] } } });
  await perform(await banyan.client(), model, webFetch(address), WEB_SEARCH);

  expect(proxy.visits).toEqual([`${address}/`, expect.stringContaining(`${address}/search?`)]);
  expect(direct.visits).toEqual([]);
});

test("search uses the SearXNG instance of the settings", async ({ banyan, model }) => {
  const searxng = await site((_, response) => response.end(JSON.stringify({ results: HITS })));
  banyan.settings({ web: { searxng_url: searxng.byAddress } });

  const { lastResult } = await perform(await banyan.client(), model, WEB_SEARCH);
  expect(lastResult).toBe("Roots\nhttps://trees.test/roots\nThey hang.");
  expect(searxng.visits).toEqual(["/search?q=banyan+roots&format=json"]);
});

test("search sends Brave its key", async ({ banyan, model }) => {
  const brave = await site(({ headers }, response) =>
    response.end(JSON.stringify({ web: { results: headers["x-subscription-token"] === "dummy-brave" ? HITS : [] } })),
  );
  banyan.settings({ web: { brave_url: brave.byAddress } });
  const client = await banyan.client([], { env: { BRAVE_API_KEY: "dummy-brave" } });

  expect((await perform(client, model, WEB_SEARCH)).lastResult).toBe("Roots\nhttps://trees.test/roots\nThey hang.");
});

test("Anthropic's own search is a request apart, charged to the run", async ({ banyan, model }) => {
  const blocks = [
    { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "banyan roots" } },
    { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: HITS },
    { type: "text", text: "They hang down." },
  ];
  model.on(
    "banyan roots",
    events(
      { type: "message_start", message: { usage: { input_tokens: 10_000, output_tokens: 0 } } },
      ...blocks.map((content_block, index) => ({ type: "content_block_start", index, content_block })),
      { type: "message_delta", delta: { stop_reason: "end_turn" } },
      { type: "message_stop" },
    ),
  );
  const client = await banyan.client();
  const { lastResult, raw } = await perform(client, model, WEB_SEARCH);

  expect(lastResult).toBe("They hang down.\n\nRoots\nhttps://trees.test/roots");
  expect(raw).not.toContain("srvtoolu_1");
  expect((await model.request("banyan roots")).body.tools).toMatchObject([
    { type: "web_search_20250305", blocked_domains: ["ads.test"] },
  ]);
  // Three cents of input and one for the search.
  expect(client.events("charged").map(({ body }) => body.spend.usd)).toEqual([expect.closeTo(0.04, 6)]);
});

test("OpenAI's own search is used over the Responses format", async ({ banyan, model }) => {
  const output = [
    { type: "web_search_call", id: "ws_1", status: "completed", action: { type: "search", sources: HITS } },
    { type: "message", content: [{ type: "output_text", text: "They hang down." }] },
  ];
  model.on("Look it up", WEB_SEARCH, ({ lastResult }) => lastResult);
  // The scripted model takes a tool without a name for a malformed function, so this request gets a server of its own.
  const provider = await site((request, response) => {
    void text(request).then(async (body) => {
      const isSearch = JSON.parse(body).tools[0].type === "web_search";
      if (isSearch) expect(JSON.parse(body).include).toContain("web_search_call.action.sources");
      const usual = () => fetch(`${model.url}${request.url}`, { method: "POST", body }).then((reply) => reply.text());
      response.end(isSearch ? events({ type: "response.completed", response: { output } }).raw : await usual());
    });
  });
  const { stdout } = await banyan.cli(
    ["run", "Look it up", "--model", MODELS.responses, "--allowedTools", "WebSearch"],
    {
      env: { OPENAI_BASE_URL: `${provider.byAddress}/v1` },
    },
  );

  expect(stdout).toBe("They hang down.\n\nRoots\nhttps://trees.test/roots\n");
});

test("without a search that works, the agent is told how to set one up", async ({ banyan, model }) => {
  const client = await banyan.client();
  for (const reply of [fail(400, "unknown tool type"), "An answer from memory."]) {
    model.on("banyan roots", reply);
    const { lastResult } = await perform(client, model, WEB_SEARCH);
    expect(lastResult).toMatch(/^Web search is not set up.*own search failed: .*(unknown tool type|made no search)/s);
  }

  const settings = await client.setup("Settings");
  await client.setup("SaveSettings", { settings: { ...settings, web: { ...settings.web, provider_search: false } } });
  expect((await perform(client, model, WEB_SEARCH)).lastResult).toMatch(/^Web search is not set up.*still works\.$/);
  expect(model.requestsTo("banyan roots")).toHaveLength(2);
});

test("OpenRouter's own search is used, and its sources are listed", async ({ banyan, model }) => {
  banyan.settings({ models: { providers: { openrouter: { url: `${model.url}/v1` } } } });
  const annotations = [{ type: "url_citation", url_citation: { title: "Roots", url: "https://trees.test/roots" } }];
  model.on("Look it up", WEB_SEARCH, ({ lastResult }) => lastResult);
  model.on(
    "banyan roots",
    events({ type: "chunk", choices: [{ delta: { content: "They hang down.", annotations }, finish_reason: "stop" }] }),
  );

  const { stdout } = await banyan.run("Look it up", "--model", "openrouter/any", "--allowedTools", "WebSearch");

  expect(stdout).toBe("They hang down.\n\nRoots\nhttps://trees.test/roots\n");
  expect((await model.request("banyan roots")).body.plugins).toEqual([{ id: "web" }]);
});

test("a model with nothing to search with is not offered the tool", async ({ banyan, model }) => {
  model.on("Hello", "Hi.");
  await banyan.run("Hello", "--model", MODELS.chat);
  banyan.settings({ web: { searxng_url: model.url } });
  await banyan.run("Hello", "--model", MODELS.chat);

  expect(model.requests.map(({ tools }) => tools.includes("WebSearch"))).toEqual([false, true]);
});
