import type { ModelSettings } from "../../ui/src/protocol";
import { notices } from "../extensions/steps";
import { agent, attempts, BACKGROUND, type Client, expect, fail, MODELS, read, test } from "../support";

const AN_HOUR = fail(429, "Slow down", { "retry-after": "3600" });
const AT_ONCE = { "retry-after": "0" };
const waiting = (client: Client) => client.run(({ activity }) => activity?.type === "retrying");

async function change(client: Client, edit: (models: ModelSettings) => void) {
  const settings = await client.setup("Settings");
  edit(settings.models);
  await client.setup("SaveSettings", { settings });
}

test("a model that is chosen during a wait takes the next try", async ({ banyan, model }) => {
  model.on("Hello", ({ wire }) => (wire === "anthropic" ? AN_HOUR : "Hi."));
  const client = await banyan.client();
  const { lead } = await client.start("Hello");

  expect((await waiting(client)).activity).toMatchObject({ cause: "Anthropic: HTTP 429: Slow down" });
  await client.session("SetModel", { run: lead, model: MODELS.chat, effort: null });

  expect((await client.finished(lead)).status).toBe("completed");
  expect(model.requests.map(({ wire }) => wire)).toEqual(["anthropic", "chat"]);
});

test("a URL that is corrected during a wait takes the next try", async ({ banyan, model }) => {
  banyan.settings({ models: { providers: { lab: { url: `${model.url}/wrong` } } } });
  model.on("Hello", ({ url }) => (url.startsWith("/wrong") ? AN_HOUR : "Hi."));
  const client = await banyan.client();
  const { lead } = await client.start("Hello", { model: "lab/big" });

  await waiting(client);
  await change(client, ({ providers }) => Object.assign(providers.lab ?? {}, { url: `${model.url}/right` }));

  expect((await client.finished(lead)).status).toBe("completed");
});

test("one model's long wait holds up no other, and Retry tries at once", async ({ banyan, model }) => {
  model.on("Hello", attempts(AN_HOUR, "Hi.")).on("Meanwhile", "Fine.");
  const client = await banyan.client();
  const { lead } = await client.start("Hello");
  await waiting(client);

  await client.complete("Meanwhile", { model: "haiku" });
  await client.session("Retry", { run: lead });

  expect((await client.finished(lead)).status).toBe("completed");
});

test("one Retry starts again every agent that a bad key failed, but none that was dealt with", async ({
  banyan,
  model,
}) => {
  let isKeyGood = true;
  const guarded = (text: string) => () => (isKeyGood ? text : fail(401, "Bad key"));
  const fanOut = () => {
    isKeyGood = false;
    return [agent("explorer", "Search north", BACKGROUND), agent("explorer", "Search south")];
  };
  model.always("Begin", agent("explorer", "Old search"), fanOut, guarded("Done."));
  model
    .on("Old search", fail(401, "Bad key"))
    .on("Search north", guarded("North."))
    .on("Search south", guarded("South."));
  const client = await banyan.client();
  const session = await client.complete("Begin");
  expect(client.runs().map(({ status }) => status)).toEqual(Array(4).fill("failed"));

  isKeyGood = true;
  await client.session("Retry", { run: session.lead });
  await client.idle(session);

  expect(client.runs().map(({ status }) => status)).toEqual(["completed", "failed", "completed", "completed"]);
  expect(model.requestsTo("Old search")).toHaveLength(1);
  expect(model.requestsTo("Begin").at(-1)?.user).toMatch(/started it again(?=.*North\.)(?=.*South\.)/s);
});

test("a stream of nothing but pings is marked as silent, and timed out", async ({ banyan, model }) => {
  banyan.settings({ limits: { silence_seconds: 1 } });
  banyan.env.API_TIMEOUT_MS = "1000";
  model.on("Hello", attempts({ pings: true }, "Hi."));
  const client = await banyan.client();
  const { lead } = await client.complete("Hello");

  await client.update("run", ({ run }) => run.silent);
  expect(client.events("retry_scheduled")[0]?.body.cause).toContain("nothing but pings");
  expect((await client.finished(lead)).status).toBe("completed");
});

test("an overloaded provider gives way to the fallback that the user chose, and says so", async ({ banyan, model }) => {
  await banyan.cli(["models", "fallback", "anthropic", MODELS.chat]);
  model.on("Hello", read("README.md"), ({ wire }) => (wire === "anthropic" ? fail(529, "Overloaded", AT_ONCE) : "Hi."));
  const client = await banyan.client();
  const { lead } = await client.complete("Hello");

  expect(await client.finished(lead)).toMatchObject({ status: "completed", model: MODELS.chat });
  expect(notices(client)).toEqual([
    `Falling back from ${MODELS.anthropic} to ${MODELS.chat}. Anthropic: HTTP 529: Overloaded`,
  ]);
  expect(model.requests.at(-1)?.lastResult).toContain("# Sample");
});

test("a used-up provider falls back at once, a bad key never, and two fallbacks do not alternate", async ({
  banyan,
  model,
}) => {
  const run = () => banyan.run("Hello", "--fallback-model", MODELS.chat);
  const wires = () => model.requests.splice(0).map(({ wire }) => wire);
  model.on("Hello", ({ wire }) => (wire === "anthropic" ? fail(402, "Pay up") : "Hi."));
  expect(await run()).toMatchObject({ stdout: "Hi.\n", stderr: expect.stringContaining("Falling back") });
  expect(wires()).toEqual(["anthropic", "chat"]);

  model.on("Hello", fail(401));
  expect([(await run()).code, wires()]).toEqual([1, ["anthropic"]]);

  const providers = { anthropic: { fallback: MODELS.chat }, "openai-chat": { fallback: MODELS.anthropic } };
  banyan.settings({ models: { providers } });
  model.on("Hello", fail(402, "Pay up"));
  expect([(await banyan.run("Hello")).code, wires()]).toEqual([1, ["anthropic", "chat"]]);
});
