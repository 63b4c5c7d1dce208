import { agent, BACKGROUND, expect, fork, hold, MODELS, type ModelRequest, read, test, WIRES, write } from "../support";
import { BYPASS } from "./steps";

/** Cache marks move with the end of the history, and are not part of what is cached. */
function unmarked(value: unknown): string {
  return JSON.stringify(value, (key, field) => (key === "cache_control" ? undefined : field));
}

function head({ body: { messages: _messages, input: _input, ...rest } }: ModelRequest): string {
  return JSON.stringify(rest);
}

for (const wire of WIRES) {
  test(`a fork repeats its parent's request before its own task (${wire})`, async ({ banyan, model }) => {
    const thought = { thinking: "Let me look.", calls: [read("README.md")] };
    model.on("Begin", thought, ["Unfinished turn", fork("Go deeper")], "Done.").on("Go deeper", "Deep.");
    const client = await banyan.client();
    await client.complete("Begin", { model: MODELS[wire] });

    const [parent, child] = [await model.request("Begin", 1), await model.request("Go deeper")];
    expect(head(child)).toBe(head(parent));
    expect(child.parts.slice(0, parent.parts.length)).toEqual(parent.parts);
    const earlier = parent.items.length - 1;
    expect(unmarked(child.items.slice(0, earlier))).toBe(unmarked(parent.items.slice(0, earlier)));
    expect(child.raw).not.toContain("Unfinished turn");
    expect(child.news).toMatch(/## Scope[\s\S]*## Files changed[\s\S]*500 words/);
    expect(JSON.stringify(await client.transcript((await client.run("fork")).id))).not.toContain("# Sample");
  });
}

test("a fork cannot delegate", async ({ banyan, model }) => {
  banyan.settings({ limits: { depth: 3 } });
  model.on("Begin", fork("Go deeper"), "Done.").on("Go deeper", [agent("explorer", "No"), fork("Nor this")], "Alone.");
  const client = await banyan.client();
  await client.complete("Begin");
  const request = await model.request("Go deeper", 1);
  expect(request.tools).toContain("Agent");
  expect(request.results).toEqual(Array(2).fill(expect.stringContaining("cannot delegate")));
  expect(client.runs()).toHaveLength(2);
});

test("a report is parsed whole, and its changed files are the real ones", async ({ banyan, model }) => {
  const long = "细节 ".repeat(900);
  const text = `## 范围\n登录\n## 结果\n${long}\n## 关键文件\nsrc/a.rs\n## 修改的文件\nclaimed.txt`;
  model.on("Begin", fork("Go deeper"), "Done.").on("Go deeper", write("real.txt", "x"), text);
  const client = await banyan.client();
  await client.complete("Begin", BYPASS);

  expect(await client.session("Report", { run: (await client.run("fork")).id })).toEqual({
    scope: "登录",
    result: long.trim(),
    key_files: "src/a.rs",
    claimed_changes: "claimed.txt",
    files_changed: ["real.txt"],
  });
  expect((await model.request("Begin", 1)).lastResult).toContain(
    `${long.trim()}\n\nKey files: src/a.rs\n\nFiles changed: real.txt`,
  );
});

test("a fork can run in the background; only forks have a word limit", async ({ banyan, model }) => {
  const forked = hold("Fork's finding");
  model.always("Begin", [fork("Go deeper", BACKGROUND), agent("explorer", "Look", BACKGROUND)], "Waiting.");
  model.on("Go deeper", forked).on("Look", "Seen.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await client.run("lead", { status: "completed" });
  forked.release();
  await client.idle(session);

  expect(model.requestsTo("Begin").at(-1)?.user).toContain("Fork's finding");
  const { user } = await model.request("Look");
  expect(user).toContain("## Key files");
  expect(user).not.toContain("500 words");
});

for (const [feature, parameter, other] of [
  ["forks", "fork", "run_in_background"],
  ["background_tasks", "run_in_background", "fork"],
] as const) {
  test(`${feature} can be switched off alone`, async ({ banyan, model }) => {
    banyan.settings({ features: { [feature]: false } });
    model.on("Begin", agent("explorer", "Look", { [parameter]: true }), "Done.");
    await (await banyan.client()).complete("Begin");
    const request = await model.request("Begin", 1);
    expect(request.lastResult).toContain("switched off");
    expect(JSON.stringify(request.body.tools)).not.toContain(`"${parameter}":`);
    expect(JSON.stringify(request.body.tools)).toContain(`"${other}":`);
  });
}
