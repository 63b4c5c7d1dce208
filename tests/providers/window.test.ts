import { CONFIRM, dialog, field, inForce, openSettings, pick, saved, TRIAL, withoutProviders } from "../setup/steps";
import { attempts, expect, fail, MODELS, test, until } from "../support";
import { choose, leadIsIdle, send } from "../window/steps";
import { ChatGpt, EMAIL, program } from "./accounts";

test("a ChatGPT plan is connected through the browser, and signed out of", async ({ banyan, model }) => {
  withoutProviders(banyan);
  await (await banyan.desktop()).keychain();
  const chatGpt = new ChatGpt(banyan, model);
  program(banyan, "xdg-open", `echo "$1" > "$HOME/opened"`);
  model.on(TRIAL, CONFIRM).on("Say hello", "Hello there.");
  const window = await banyan.window();

  await dialog(window).shows("Not running");
  await window.screenshot("providers-tiles");
  await window.button(/ChatGPT.*Continue with ChatGPT/).click();
  await window.button("Continue with ChatGPT").click();
  await window.shows("Waiting for the browser");
  await window.screenshot("providers-sign-in");
  await chatGpt.visit(await until("the browser", () => banyan.home.has("opened") && banyan.home.read("opened").trim()));
  await dialog(window).shows(`count against the plan of ${EMAIL}`);
  await window.button("Got it").click();
  await window.role("radio", "gpt-6.2-sol").click();
  await dialog(window).hides("internal");
  await window.button("Connect").click();
  await dialog(window).disappears();
  await send(window, "Say hello");
  await window.shows("Hello there.");

  await openSettings(window, "Models");
  await field(window, "Use the ChatGPT plan in the background").click();
  await until("the consent", () => saved(banyan).models?.providers.chatgpt?.background);
  await window.screenshot("providers-plan");
  await choose(window, "ChatGPT", "Sign out");
  await window.button("Sign out").click();
  await window.shows("No provider is connected");
  expect(chatGpt.refreshToken).toBe("");
});

test("Bedrock is connected with a region and a key", async ({ banyan, model }) => {
  withoutProviders(banyan);
  await (await banyan.desktop()).keychain();
  model.on(TRIAL, CONFIRM).on("Say hello", "Hello there.");
  const window = await banyan.window();

  await window.button(/Amazon Bedrock/).click();
  await window.screenshot("providers-bedrock");
  await field(window, "Region").fill("eu-west-1");
  await field(window, "URL").fill(model.url);
  await field(window, "API key").fill("dummy-bedrock-key");
  await window.button("List models").click();
  await window.role("radio", "claude-opus-5-6").click();
  await window.button("Connect").click();
  await dialog(window).disappears();
  await send(window, "Say hello");

  const { url, headers } = await model.request("Say hello");
  expect([url, headers.authorization]).toEqual([
    expect.stringContaining("/eu.anthropic.claude-opus-5-6/"),
    "Bearer dummy-bedrock-key",
  ]);
});

test("a wait ends on Try now, and a fallback that is chosen in Settings shows when it is used", async ({
  banyan,
  model,
}) => {
  banyan.settings({ models: { providers: { "openai-chat": { models: ["scripted"] } } } });
  model.on("Say hello", attempts(fail(429, "Slow down", { "retry-after": "3600" }), "Hello there."));
  model.on("Once more", ({ wire }) => (wire === "chat" ? "Still here." : fail(402, "No credit")));
  const window = await banyan.window();

  await send(window, "Say hello");
  await window.button("Try now").appears();
  await window.screenshot("providers-try-now");
  await window.button("Try now").click();
  await window.shows("Hello there.");
  await leadIsIdle(window);

  await openSettings(window, "Prices");
  await window.shows("Figures from LiteLLM");
  await window.screenshot("providers-prices");
  await window.role("tab", "Models").click();
  await pick(window, "In place of Anthropic", MODELS.chat);
  await until("the fallback", async () => (await inForce(window)).models.providers.anthropic?.fallback);
  await window.css("nav [role=option]").having("Say hello").click();
  await send(window, "Once more");
  await window.shows("Still here.");
  await window.shows(`Falling back from ${MODELS.anthropic} to ${MODELS.chat}`);
  await window.screenshot("providers-fallback");
});
