/** An idle lead keeps its history in memory, and must still act as one that was loaded from the journal. */

import { attempts, bash, type Client, expect, fail, MODELS, read, test } from "../support";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

async function wake(client: Client, session: { id: string; lead: string }, text: string) {
  await client.send(session.lead, text);
  await client.idle(session);
}

test("a context size that is changed meanwhile sets its limit on replies", async ({ banyan, model }) => {
  model.on("Begin", "One.").on("Again", "Two.");
  const client = await banyan.client();
  const setSize = async (context_window: number) => {
    const settings = await client.setup("Settings");
    settings.models.facts[MODELS.chat] = { price: null, context_window };
    await client.setup("SaveSettings", { settings });
  };
  await setSize(16_000);
  const session = await client.complete("Begin", { model: MODELS.chat });
  await setSize(128_000);
  await wake(client, session, "Again");
  expect(model.requests.map(({ raw }) => /"max_\w*tokens":(\d+)/.exec(raw)?.[1])).toEqual(["4000", "32000"]);
});

test("an image that the server refused is offered again", async ({ banyan, model, project }) => {
  model.on("Begin", attempts(fail(400, "image input is not supported"), "I see none.")).on("Again", "Now I do.");
  const client = await banyan.client();
  const session = await client.session("Start", {
    project: project.root,
    content: [
      { type: "image", media_type: "image/png", data: PIXEL },
      { type: "text", text: "Begin" },
    ],
    options: { model: MODELS.chat },
  });
  await client.idle(session);
  await wake(client, session, "Again");
  expect(model.requests.map(({ raw }) => raw.includes(PIXEL))).toEqual([true, false, true]);
});

test("a compaction sends the same from memory as from the journal", async ({ banyan, model }) => {
  model.on("Begin", read("README.md"), "One.").on("concentrate on", fail(401));
  const compact = async (client: Client) => {
    await client.session("Compact", { run: session.lead, focus: "the README" });
    await client.idle(session);
    return model.requests.at(-1)?.raw;
  };
  const first = await banyan.client();
  const session = await first.complete("Begin");
  const fromMemory = await compact(first);
  await first.quit();
  expect(fromMemory).toContain("concentrate on: the README");
  expect(await compact(await banyan.client())).toBe(fromMemory);
  expect(model.requestsTo("concentrate on")).toHaveLength(2);
});

test("a history that was rewound to its start has nothing to compact", async ({ banyan, model }) => {
  model.on("Begin", "One.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  const [{ seq = 0 } = {}] = await client.review("RewindPoints", { session: session.id });
  await client.forceUndo({ type: "rewind", session: session.id, seq });
  await client.session("Compact", { run: session.lead, focus: "" });
  await client.idle(session);
  expect([model.requests.length, client.events("compacted")]).toEqual([1, []]);
});

test("a long list of changed files is whole after a restart", async ({ banyan, model }) => {
  model.on("Begin", bash("seq 300 | xargs touch"), "Done.").on("Again", bash("touch last"), "Done.");
  const first = await banyan.client();
  const session = await first.complete("Begin", { mode: "bypassPermissions" });
  await first.quit();
  const client = await banyan.client();
  await wake(client, session, "Again");
  const [lead] = (await client.open(session.id)).runs;
  expect([lead?.files_changed.length, lead?.files_count]).toEqual([301, 301]);
});
