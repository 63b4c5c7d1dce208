import { agent, expect, test } from "../support";

test.for(["lab", "deepseek"])(
  "the history of a session on %s goes nowhere once that is disconnected",
  async (provider, { banyan, model }) => {
    banyan.env.DEEPSEEK_API_KEY = "dummy-deepseek-key";
    banyan.settings({ models: { providers: { [provider]: { url: `${model.url}/private/v1` } } } });
    model.on("The secret plan", "Noted.").on("And then?", "Moved.");
    const client = await banyan.client();
    const { lead } = await client.complete("The secret plan", { model: `${provider}/big` });

    await client.setup("Disconnect", { provider });
    await client.session("Send", { run: lead, content: [{ type: "text", text: "And then?" }] });

    const failed = await client.run(lead, { status: "failed" });
    expect(failed.reason?.message).toContain("is not connected, so nothing was sent");
    expect(model.requests).toHaveLength(1);

    await client.session("SetModel", { run: lead, model: "anthropic/claude-sonnet-5-6", effort: null });
    await client.session("Retry", { run: lead });
    expect((await model.request("And then?")).model).toMatch(/^claude-sonnet/);
  },
);

test("a gateway gets nothing that was meant for a provider which is gone", async ({ banyan, model }) => {
  delete banyan.env.ANTHROPIC_MODEL;
  const lab = { url: `${model.url}/private/v1`, models: ["big"] };
  banyan.settings({ models: { providers: { lab }, default_model: "lab/big" } });
  banyan.home.write({ ".claude/agents/private.md": "---\nname: private\ndescription: p\nmodel: lab/big\n---\nHush." });
  model.on("The secret plan", "Noted.").on("Delegate", agent("private", "Study"), ({ lastResult }) => lastResult);
  await banyan.run("The secret plan");

  expect((await banyan.cli(["models", "disconnect", "lab"])).stdout).toContain("default model was lab/big");

  for (const choice of ["-c --model big", "-c --model sonnet", "--model lab/big", "--model olama/qwen3:8b"]) {
    const { stderr } = await banyan.run("And then?", ...choice.split(" "));
    expect(stderr, choice).toContain("is not connected, so nothing was sent");
  }
  expect(model.requests).toHaveLength(1);
  expect((await banyan.run("Delegate")).stdout).toContain("lab is not connected");
  banyan.settings({ models: { default_model: "lab/big" } });
  expect((await banyan.run("And then?")).stderr).toContain("lab is not connected");
  expect(model.requests).toHaveLength(3);
});

test("a gateway's own names are reached by their provider or Claude Code's variables", async ({ banyan, model }) => {
  model.on("Hello", "Hi.").on("Delegate", agent("plain", "Hello"), agent("plain", "Hello", { model: "haiku" }), "Ok.");
  banyan.home.write({ ".claude/agents/plain.md": "---\nname: plain\ndescription: p\n---\nWork." });
  await banyan.run("Hello", "--model", "anthropic/vendor/named");
  Object.assign(banyan.env, {
    ANTHROPIC_MODEL: "vendor/lead",
    CLAUDE_CODE_SUBAGENT_MODEL: "vendor/child",
    ANTHROPIC_DEFAULT_HAIKU_MODEL: "vendor/small",
  });
  await banyan.run("Delegate");
  const names = ["named", "lead", "child", "lead", "small", "lead"];
  expect(model.requests.map((request) => request.model)).toEqual(names.map((name) => `vendor/${name}`));
});
