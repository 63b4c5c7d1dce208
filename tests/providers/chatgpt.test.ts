import { JOBS, notices, storedJobs } from "../extensions/steps";
import { filesHolding, saved, withoutProviders } from "../setup/steps";
import { agent, attempts, BACKGROUND, test as base, call, expect, fail, until } from "../support";
import { ChatGpt, EMAIL } from "./accounts";

const test = base.extend<{ chatGpt: ChatGpt }>({
  chatGpt: async ({ banyan, model }, use) => {
    withoutProviders(banyan);
    await (await banyan.desktop()).keychain();
    await use(new ChatGpt(banyan, model));
  },
});

const SPENT = { error: { code: "subscription_sharing_usage_limit_exceeded", message: "Limit reached" } };

test("signing in registers Banyan once, keeps tokens in the keychain alone, and signing out revokes them", async ({
  banyan,
  model,
  chatGpt,
}) => {
  async function login() {
    const process = banyan.spawn(["models", "login"]);
    const [address = ""] = await until("the address", () => process.stderr.match(/http\S+(?=\n)/));
    expect((await chatGpt.visit(address, { code: "stray", state: "other" })).status).toBe(404);
    await chatGpt.visit(address);
    return (await process.ended()).stdout;
  }
  model.on("Hello", "Hi.");

  expect(await login()).toMatch(new RegExp(`${EMAIL}.*use your ChatGPT plan`, "s"));
  const { stdout } = await banyan.run("Hello", "--model", "chatgpt/gpt-6.2-sol", "--output-format", "json");
  expect(JSON.parse(stdout)).toMatchObject({ result: "Hi.", total_cost_usd: 0 });
  expect([chatGpt.accessToken, chatGpt.refreshToken].flatMap((it) => filesHolding(banyan.home, it))).toEqual([]);
  expect(await login()).toBe(`Signed in as ${EMAIL}.\n`);
  expect(chatGpt.visits.at(-1)?.client_id).toBe("oaiapp_dummy");
  expect(new Set(chatGpt.visits.map((visit) => visit.ext_agent_host_id)).size).toBe(1);

  expect((await banyan.cli(["models", "disconnect", "chatgpt"])).code).toBe(0);
  expect(chatGpt.refreshToken).toBe("");
  expect((await banyan.run("Hello", "--model", "chatgpt/gpt-6.2-sol")).stderr).toContain("is not connected");
});

test("a sign-in that is declined, or whose identity or permission is wrong, stores nothing", async ({
  banyan,
  chatGpt,
}) => {
  const [client, usual] = [await banyan.client(), chatGpt.grant];

  await expect(chatGpt.signIn(client, { error: "access_denied" })).rejects.toThrow("access_denied");
  for (const claims of [{ nonce: "old" }, { aud: "other" }, { iss: "http://other.invalid" }, { exp: 1 }]) {
    chatGpt.grant = { ...usual, claims };
    await expect(chatGpt.signIn(client)).rejects.toThrow("proof of identity");
  }
  chatGpt.grant = { ...usual, forged: true };
  await expect(chatGpt.signIn(client)).rejects.toThrow("proof of identity");
  chatGpt.grant = { ...usual, scope: "openid" };
  await expect(chatGpt.signIn(client)).rejects.toThrow("not allowed to use your ChatGPT plan");

  expect(saved(banyan).models?.providers.chatgpt?.keychain).toBeUndefined();
});

test("processes renew an expired token once between them, and a refused one is renewed too", async ({
  banyan,
  model,
  chatGpt,
}) => {
  const client = await banyan.client();
  chatGpt.grant.expires_in = 1;
  await chatGpt.signIn(client);
  chatGpt.grant.expires_in = 3600;
  model.check = (request) => chatGpt.expectPlanRequest(request);
  model.on("Hello", "Hi.").on("Again", attempts(fail(401), "Renewed."));
  const run = (prompt: string) => banyan.run(prompt, "--model", "chatgpt/gpt-6.2-sol");

  const runs = await Promise.all([run("Hello"), run("Hello"), run("Hello")]);
  expect([runs.map(({ stdout }) => stdout), chatGpt.renewals]).toEqual([Array(3).fill("Hi.\n"), 1]);
  expect([(await run("Again")).stdout, chatGpt.renewals]).toEqual(["Renewed.\n", 2]);

  chatGpt.refreshToken = "revoked in ChatGPT's settings";
  model.on("Again", fail(401));
  expect((await run("Again")).stderr).toMatch(/invalid_grant.*Sign in again/);
});

test("a spent plan is not tried again", async ({ banyan, model, chatGpt }) => {
  await chatGpt.signIn(await banyan.client());
  const failed = `data: ${JSON.stringify({ type: "response.failed", response: SPENT })}\n\n`;

  for (const [index, reply] of [{ status: 429, raw: JSON.stringify(SPENT) }, { raw: failed }].entries()) {
    model.on("Hello", reply);
    const { stderr } = await banyan.run("Hello", "--model", "chatgpt/gpt-6.2-sol");
    expect(stderr).toMatch(/Limit reached.*chatgpt\.com\/settings\/usage/);
    expect(model.requests).toHaveLength(index + 1);
  }
});

test("background agents and schedules use the plan only with consent", async ({ banyan, model, chatGpt }) => {
  let client = await banyan.client();
  await chatGpt.signIn(client);
  const schedule = call("CronCreate", { cron: "30 9 1 7 *", prompt: "Water the plants" });
  model.always("Begin", [agent("explorer", "Look around", BACKGROUND), schedule], "Done.").on("Look around", "Seen.");
  const options = { model: "chatgpt/gpt-6.2-sol" };

  await client.complete("Begin", options);
  expect((await client.finished("explorer")).reason?.message).toContain("only with your consent");
  banyan.data.write({ [JOBS]: storedJobs(banyan).map((job) => ({ ...job, next_at: 1 })) });
  await until("the job to be skipped", () => notices(client).some((text) => text.includes("was skipped")));
  expect(model.requestsTo("Look around")).toEqual([]);

  const settings = await client.setup("Settings");
  Object.assign(settings.models.providers.chatgpt ?? {}, { background: true });
  await client.setup("SaveSettings", { settings });
  await client.quit();
  client = await banyan.client();
  await client.complete("Begin", options);
  expect((await client.finished("explorer")).status).toBe("completed");
});
