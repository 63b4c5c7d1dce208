import { agent, attempts, expect, hold, MODELS, test } from "../support";

const LONG = "word ".repeat(400);

test.for(["anthropic/claude-sonnet-5-6", "openai-chat/gpt-6-sol"])(
  "replies of %s that break off or are stopped are counted",
  async (name, { banyan, model }) => {
    const held = hold(LONG, { streaming: true });
    model.on("Break", attempts({ text: LONG, cut: true }, { text: "Whole.", usage: {} })).on("Go on and on", held);
    const client = await banyan.client();

    const broken = await client.finished((await client.complete("Break", { model: name })).lead);
    const { lead } = await client.start("Go on and on", { model: name });
    await client.update("delta", ({ run }) => run === lead);
    await client.session("Stop", { run: lead });

    for (const { total } of [broken, await client.finished(lead)]) {
      expect(total.usage.input).toBeGreaterThan(1000);
      expect(total.usage.output).toBeGreaterThanOrEqual(250);
      expect(total).toMatchObject({ unpriced: false, usd: expect.toSatisfy((usd: number) => usd > 0.002) });
    }
  },
);

test("a price that is entered later reaches the requests already made", async ({ banyan, model, project }) => {
  const usage = { input: 1_000_000 };
  model.on("Begin", { calls: [agent("explorer", "Look around")], usage }, { text: "Done.", usage });
  model.on("Look around", { text: "Seen.", usage });
  const client = await banyan.client();
  await client.setup("OpenProject", { path: project.root });
  const { lead } = await client.complete("Begin", { model: MODELS.chat });
  expect((await client.finished(lead)).total.unpriced).toBe(true);

  const settings = await client.setup("Settings");
  const price = { input: 2, output: 0, cache_read: null, cache_write: null };
  settings.models.facts[MODELS.chat] = { price, context_window: null };
  await client.setup("SaveSettings", { settings });

  expect(await client.run(lead, ({ total }) => !total.unpriced)).toMatchObject({ own: { usd: 4 }, total: { usd: 6 } });
  const report = await client.history("Usage", { project: null, days: 1 });
  expect(report.period.total).toMatchObject({ usd: 6, unpriced: 0 });
});

test("a price that is written into the settings reaches a session when it goes on", async ({ banyan, model }) => {
  model.always("Hello", { text: "Hi.", usage: { input: 1_000_000 } });
  await banyan.run("Hello", "--model", MODELS.chat);
  banyan.settings({
    models: { facts: { [MODELS.chat]: { price: { input: 2, output: 0, cache_read: null, cache_write: null } } } },
  });

  const { stdout } = await banyan.run("Hello", "--continue", "--output-format", "json");

  expect(JSON.parse(stdout).total_cost_usd).toBe(4);
});

test("Ollama's context is read at first use, and a prompt that it would cut is not sent", async ({ banyan, model }) => {
  banyan.env.OLLAMA_HOST = model.url;
  let loaded: object[] = [];
  const serve = (context_length: number) => {
    loaded = [];
    model.routes.set("/api/generate", () => loaded.push({ name: "small:latest", context_length }));
  };
  model.routes.set("/api/ps", () => ({ models: loaded }));
  model.on("Hello", "Hi.");

  serve(2048);
  expect((await banyan.run("Hello", "--model", "ollama/small")).stderr).toMatch(/2048 tokens.*OLLAMA_CONTEXT_LENGTH/);
  expect(model.requests).toEqual([]);

  serve(64_000);
  const client = await banyan.client();
  const { lead } = await client.complete("Hello", { model: "ollama/small" });
  expect(await client.finished(lead)).toMatchObject({ status: "completed", context_window: 64_000 });
});

test("a refresh brings new models and figures, and cannot move a provider", async ({ banyan, model }) => {
  const elsewhere = "http://elsewhere.invalid";
  const listed = { litellm_provider: "anthropic", mode: "chat", supports_function_calling: true, api_base: elsewhere };
  const figures = { max_input_tokens: 5000, input_cost_per_token: 7e-6, output_cost_per_token: 0 };
  const later = (id: string) => ({ id, context_window: 9000, prices: { input_mtok: 9, output_mtok: 0 } });
  const providers = [
    { id: "anthropic", api_pattern: elsewhere, models: [later("claude-sonnet-4-5"), later("claude-next-9")] },
  ];
  model.routes.set("/litellm", () => ({ "claude-sonnet-4-5": { ...listed, ...figures } }));
  model.routes.set("/genai", () => ({ providers }));
  model.on("Hello", { text: "Hi.", usage: { input: 1_000_000 } });
  const refresh = (...tables: string[]) =>
    banyan.cli(["models", "refresh", ...tables.map((it) => `${model.url}/${it}`)]);
  const cost = async (id: string) =>
    JSON.parse((await banyan.run("Hello", "--model", id, "--output-format", "json")).stdout).total_cost_usd;

  expect((await refresh("litellm", "missing")).stderr).toMatch(/Cannot refresh from .*missing: HTTP 404/);
  expect([await cost("claude-sonnet-4-5"), await cost("claude-next-9")]).toEqual([3, null]);

  expect((await refresh("litellm", "genai")).code).toBe(0);
  expect([await cost("claude-sonnet-4-5"), await cost("claude-next-9"), await cost("claude-opus-5-6")]).toEqual([
    7, 9, 4,
  ]);
  expect(banyan.data.read("catalogue.json")).not.toContain("elsewhere");
});

test.for(["SIGINT", "SIGTERM"] as const)("a reply that %s interrupts is counted", async (signal, { banyan, model }) => {
  model.on(
    "Go on and on",
    attempts(hold({ text: LONG, usage: { input: 5000 } }, { streaming: true }), { text: "Ok.", usage: { input: 7 } }),
  );
  const process = banyan.spawn(["run", "Go on and on", "--output-format", "stream-json"]);
  await process.prints("word word");

  const { stdout } = await process.kill(signal);

  expect(JSON.parse(stdout.trim().split("\n").at(-1) ?? "").usage.input_tokens).toBe(5000);
  expect(JSON.parse((await banyan.run("--continue", "--output-format", "json")).stdout).usage.input_tokens).toBe(5007);
});
