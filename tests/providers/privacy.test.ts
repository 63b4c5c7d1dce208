import { expect, test } from "../support";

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

    await client.session("SetModel", { run: lead, model: "sonnet", effort: null });
    await client.session("Retry", { run: lead });
    expect((await model.request("And then?")).model).toMatch(/^claude-sonnet/);
  },
);
