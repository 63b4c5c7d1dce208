import { symlinkSync } from "node:fs";
import type { ProviderDraft } from "../../ui/src/protocol";
import { agent, expect, fail, MODELS, test } from "../support";
import { CONFIRM, KEY, offer, saved, TRIAL, withoutProviders } from "./steps";

const lab = (url: string, key: string | null = null): ProviderDraft => ({ id: "lab", wire: "chat", url, key });
const choice = { model: "big", context_window: null, make_default: true };

test("recent projects are newest first, each once, without folders that are gone", async ({ banyan, project }) => {
  const [other, gone] = [banyan.newProject("other"), banyan.newProject("gone")];
  symlinkSync(project.root, banyan.scratch.path("link"));
  const client = await banyan.client();
  for (const path of [project.root, "~/other", gone.root, banyan.scratch.path("link")]) {
    await client.setup("OpenProject", { path });
  }
  banyan.home.remove("gone");
  const recent = async () => (await client.setup("RecentProjects")).map(({ path }) => path);
  expect(await recent()).toEqual([project.root, other.root]);

  await client.setup("ForgetProject", { path: project.root });
  await expect(client.setup("OpenProject", { path: other.path("README.md") })).rejects.toThrow("is not a folder");
  expect(await recent()).toEqual([other.root]);
});

test("trust covers only what was shown", async ({ banyan, project }) => {
  const allow = (...rules: string[]) => project.write({ ".claude/settings.json": { permissions: { allow: rules } } });
  allow("Bash(ls)");
  const client = await banyan.client();
  const { grants } = await client.setup("OpenProject", { path: project.root });
  allow("Bash(ls)", "Bash(make)");

  await expect(client.setup("Trust", { project: project.root, trusted: true, grants })).rejects.toThrow("Bash(make)");
  expect(await client.setup("Project", { path: project.root })).toMatchObject({ trusted: false, asks_trust: true });
});

test("saving keeps edits made by hand and keys that Banyan does not know", async ({ banyan, project }) => {
  banyan.data.write({ "settings.json": '\uFEFF{\r\n"theme": "dark"\r\n}\r\n' });
  const client = await banyan.client();
  const settings = await client.setup("Settings");
  banyan.data.write({ "settings.json": { theme: "dark", limits: { depth: 2, dept: 3 } } });

  await client.setup("SaveSettings", { settings: { ...settings, features: { ...settings.features, forks: false } } });

  expect(saved(banyan)).toEqual({ theme: "dark", limits: { depth: 2, dept: 3 }, features: { forks: false } });
  expect((await client.setup("Settings")).limits.depth).toBe(2);
  const { problems } = await client.setup("OpenProject", { path: project.root });
  expect(problems).toEqual([expect.stringContaining("`limits.dept` is not a setting")]);
});

test("changing one part of a default budget keeps its other parts", async ({ banyan }) => {
  const client = await banyan.client();
  const settings = await client.setup("Settings");
  settings.limits.dream_budget.tokens = null;

  await client.setup("SaveSettings", { settings });

  const restarted = await (await banyan.client()).setup("Settings");
  expect(restarted.limits.dream_budget).toEqual({ usd: null, tokens: null, seconds: 300 });
});

test("bad settings are refused by name, and a broken file is never overwritten", async ({ banyan }) => {
  const client = await banyan.client();
  const settings = await client.setup("Settings");
  const withProxy = (proxy: string) => ({ settings: { ...settings, models: { ...settings.models, proxy } } });
  await expect(client.setup("SaveSettings", withProxy("ftp://proxy.invalid"))).rejects.toThrow("The proxy must be");
  await expect(client.setup("SaveSettings", withProxy("http://a:b@proxy.invalid"))).rejects.toThrow("no passwords");
  expect(saved(banyan)).toEqual({});

  banyan.data.write({ "settings.json": '{\n"theme": dark}' });
  await expect(client.setup("SaveSettings", { settings: { ...settings, theme: "light" } })).rejects.toThrow("line 2");
  expect(banyan.data.read("settings.json")).toBe('{\n"theme": dark}');
  expect((await banyan.run("Hello")).stderr).toMatch(/settings\.json: .* line 2/);
});

test("a tier can be on another provider than the session", async ({ banyan, model }) => {
  banyan.env.BANYAN_LAB_API_KEY = KEY;
  banyan.settings({ models: { providers: { lab: { url: `${model.url}/v1` } }, tiers: { haiku: "lab/small" } } });
  model.on("Delegate", agent("explorer", "Look around"), "Done.").on("Look around", "Nothing here.");

  expect((await banyan.run("Delegate")).code).toBe(0);

  const explorer = await model.request("Look around");
  expect([explorer.wire, explorer.model, explorer.headers.authorization]).toEqual(["chat", "small", `Bearer ${KEY}`]);
  expect((await model.request("Delegate")).wire).toBe("anthropic");
});

test("a price can be entered for a model that only a run has named", async ({ banyan, model, project }) => {
  model.on("Hello", { text: "Hi.", usage: { input: 1_000_000, output: 500_000 } });
  const client = await banyan.client();
  await client.setup("OpenProject", { path: project.root });
  const spend = async () =>
    (await client.finished((await client.complete("Hello", { model: MODELS.chat })).lead)).total;
  expect(await spend()).toMatchObject({ unpriced: true });
  expect((await client.setup("ModelDetails")).find(({ model }) => model === MODELS.chat)?.facts.price).toBeNull();

  const settings = await client.setup("Settings");
  const price = { input: 1, output: 4, cache_read: null, cache_write: null };
  settings.models.facts[MODELS.chat] = { price, context_window: null };
  await client.setup("SaveSettings", { settings });

  expect(await spend()).toMatchObject({ usd: 3, unpriced: false });
});

test("a trial reports the context that each local server really gives", async ({ banyan, model }) => {
  Object.assign(banyan.env, { OLLAMA_HOST: model.url, LMSTUDIO_HOST: model.url, LLAMACPP_HOST: model.url });
  offer(model, { id: "big", max_model_len: 65_536 });
  model.routes.set("/api/ps", () => ({ models: [{ name: "big:latest", context_length: 4096 }] }));
  model.routes.set("/api/v0/models", () => ({ data: [{ id: "big", loaded_context_length: 8192 }] }));
  model.routes.set("/props", () => ({ default_generation_settings: { n_ctx: 32_768 } }));
  model.on(TRIAL, CONFIRM);
  const client = await banyan.client();

  expect((await client.setup("FindLocalServers")).length).toBe(3);
  for (const [id, context_window, context_is_small] of [
    ["ollama", 4096, true],
    ["lmstudio", 8192, true],
    ["llamacpp", 32_768, false],
    ["lab", 65_536, false],
  ] as const) {
    const check = await client.setup("CheckModel", { provider: { ...lab(`${model.url}/v1`), id }, model: "big" });
    expect(check).toEqual({ calls_tools: true, context_window, context_is_small });
  }
});

test("a key that is refused, or has no keychain to go to, is neither shown nor saved", async ({ banyan, model }) => {
  model.on(TRIAL, fail(401, `Incorrect key: ${KEY}`));
  const client = await banyan.client();
  const provider = lab(`${model.url}/v1`, KEY);

  await expect(client.setup("CheckModel", { provider, model: "big" })).rejects.toThrow("Incorrect key: [hidden]");
  await expect(client.setup("Connect", { provider, ...choice })).rejects.toThrow(/keychain.*BANYAN_LAB_API_KEY/);
  expect(saved(banyan)).toEqual({});
});

test("a stored key goes only to its own URL, and disconnecting deletes it", async ({ banyan, model }) => {
  withoutProviders(banyan);
  await (await banyan.desktop()).keychain();
  model.on("Hello", "Hi.");
  const client = await banyan.client();
  await client.setup("Connect", { provider: lab(`${model.url}/v1`, KEY), ...choice });
  const connected = banyan.data.read("settings.json");
  const runWith = (settings: string) => {
    banyan.data.write({ "settings.json": settings });
    return banyan.run("Hello");
  };

  expect((await runWith(connected.replace("/v1", "/elsewhere"))).stderr).toContain("keychain has no key");
  expect((await runWith(connected)).stdout).toBe("Hi.\n");
  await client.setup("Disconnect", { provider: "lab" });
  expect(await client.setup("ModelChoices")).toEqual([]);
  expect((await runWith(connected)).stderr).toContain("keychain has no key");
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${KEY}`]);
});
