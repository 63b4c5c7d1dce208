import { BYPASS, delegate, script, stageOf } from "../review/steps";
import { agent, attempts, BACKGROUND, bash, type Client, expect, MODELS, read, test, until, write } from "../support";
import { play, script as workflow } from "../workflows/steps";

async function rerun(client: Client, run: string, choice: { agent?: string; model?: string } = {}) {
  const id = await client.audit("Rerun", { run, agent: null, model: null, ...choice });
  return client.run(id, { status: "completed" });
}

const SHOW = bash("grep -r '' --include='*.txt' . | sort");

test("a rerun starts from the files and prompt of the original, and the lead never hears of it", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ "a.txt": "committed\n", "gone.txt": "still here\n" });
  model.on("Begin", write("b.txt", "before\n"), agent("coder", "Do the job"), write("late.txt", "after\n"), "Done.");
  const work = attempts(bash("echo first > a.txt; rm gone.txt; touch new.txt"), bash("echo second > a.txt"));
  model.on("Do the job", SHOW, work, attempts("The first way.", "The second way.")).on("Next", "Ok.");
  const client = await banyan.client();
  const session = await client.complete("Begin", BYPASS);
  const original = await client.run("coder");
  const again = await rerun(client, original.id, { model: MODELS.chat });

  const looks = model.requestsTo("Do the job").filter(({ step }) => step === 1);
  expect(looks.map((request) => request.lastResult.trim())).toEqual(
    Array(2).fill("./a.txt:committed\n./b.txt:before\n./gone.txt:still here"),
  );
  expect([again.model, stageOf(again), project.read("a.txt")]).toEqual([MODELS.chat, "awaiting", "first\n"]);
  expect(await client.audit("Attempt", { run: again.id })).toMatchObject({
    report: { result: "The second way." },
    files: [{ diff: { path: "a.txt", hunks: [{ lines: ["-committed", "+second"] }] } }],
    steps: [{ tool: "Bash" }, { subject: "echo second > a.txt", outcome: "done" }],
    warnings: [],
  });

  await client.review("Discard", { run: again.id });
  await client.send(session.lead, "Next");
  expect((await model.request("Next")).raw).not.toMatch(new RegExp(`${again.id}|second way`));
  expect((await client.run(original.id)).total).toEqual(original.total);
});

test("a rerun can replace the original's work once that is undone", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": "committed\n" });
  const { prompt } = script(model, "coder", [attempts(bash("echo first > a.txt"), bash("echo second > a.txt"))], {});
  const client = await banyan.client();
  const original = await delegate(client, prompt, BYPASS);
  const again = await rerun(client, original.id, { agent: "general-purpose" });
  expect(await client.review("Accept", { run: again.id, picks: null })).toMatchObject([{ path: "a.txt" }]);
  await client.review("Undo", { target: { type: "run", run: original.id, subtree: true } });
  await client.review("Accept", { run: again.id, picks: null });
  expect([again.agent, project.read("a.txt")]).toEqual(["general-purpose", "second\n"]);
});

test("a rerun of a follower has the changes that it inherited, after both were accepted", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ "a.txt": "committed\n" });
  const first = script(model, "coder", [write("b.txt", "inherited\n")]);
  const client = await banyan.client();
  const leader = await delegate(client, first.prompt, BYPASS);
  const follow = agent("coder", "Build on it", { ...BACKGROUND, description: "Follower", from_task: leader.id });
  model.always("Go further", follow, "Ok.").on("Build on it", SHOW, bash("echo own | tee a.txt b.txt"), "Built.");
  await client.send(leader.parent ?? "", "Go further");
  const follower = await client.run({ description: "Follower", status: "completed" });
  await client.review("Accept", { run: follower.id, picks: null });

  await rerun(client, follower.id);
  const look = model.requestsTo("Build on it").findLast(({ step }) => step === 1);
  expect(look?.lastResult.trim()).toBe("./a.txt:committed\n./b.txt:inherited");
});

test("files that changed outside any snapshot are named, and denied ones stay out", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ "a.txt": "committed\n", "secret.txt": "hidden\n" });
  const job = script(model, "coder", [SHOW, attempts(bash("echo changed > secret.txt"), read("a.txt"))], {});
  const client = await banyan.client();
  const original = await delegate(client, job.prompt, BYPASS);
  project.write({
    "a.txt": "edited by hand\n",
    ".claude/settings.json": '{"permissions":{"deny":["Read(secret.txt)"]}}',
  });
  await client.session("ReloadContext", { session: original.session });

  const again = await rerun(client, original.id);
  const { warnings } = await client.audit("Attempt", { run: again.id });
  expect(warnings).toEqual([expect.stringContaining("as they are now: .claude/settings.json, a.txt.")]);
  const look = model.requestsTo(job.cue).findLast(({ step }) => step === 1);
  expect(look?.lastResult.trim()).toBe("./a.txt:edited by hand");
});

test("a read-only run stores nothing for a rerun, and the lead cannot be rerun", async ({ banyan, model }) => {
  const { prompt } = script(model, "explorer", [read("README.md")], {});
  const client = await banyan.client();
  const explorer = await delegate(client, prompt);
  expect(banyan.data.has("changes/projects")).toBe(false);
  expect((await rerun(client, explorer.id)).review.isolation).toMatchObject({ rerun_of: explorer.id, throwaway: true });
  await expect(rerun(client, explorer.parent ?? "")).rejects.toThrow("Only a subagent");
  await expect(rerun(client, explorer.id, { agent: "nobody" })).rejects.toThrow("nobody");
});

test("a workflow's step is rerun from the files that the steps before it left", async ({ banyan, model, project }) => {
  const body = 'await agent("Prepare it"); return agent("Finish it", { agentType: "coder" })';
  project.commit({ "a.txt": "committed\n", ...workflow("two", body) });
  model.on("Prepare it", bash("echo prepared > a.txt"), "Prepared.");
  model.on("Finish it", SHOW, bash("echo finished > a.txt"), "Finished.");
  const client = await banyan.client();
  const run = await play(client, "two", null, BYPASS);

  const again = await rerun(client, (await client.run("coder")).id);

  const look = model.requestsTo("Finish it").findLast(({ step }) => step === 1);
  expect([look?.lastResult.trim(), stageOf(again)]).toEqual(["./a.txt:prepared", "awaiting"]);
  expect((await client.run(run.id)).total).toEqual(run.total);
});

test("a rerun warns of deletions, hidden edits and commits since the original began", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ "a.txt": "committed\n", "b.txt": "committed\n", "gone.txt": "1\n" });
  const job = script(model, "coder", [bash("touch new.txt")], {});
  model.on("Carry on", bash("echo lead | tee -a a.txt b.txt"), "Done.");
  const client = await banyan.client();
  const original = await delegate(client, job.prompt, BYPASS);
  project.write({ "a.txt": "edited by hand\n" }).remove("gone.txt");
  await client.send(original.parent ?? "", "Carry on");
  await client.idle({ id: original.session });
  // Git keeps times in whole seconds.
  const later = Math.ceil((original.finished_at ?? 0) / 1000) * 1000 + 100;
  await until("the next second", () => Date.now() > later);
  project.git("commit", "--quiet", "--allow-empty", "--message", "Later");

  const { warnings } = await client.audit("Attempt", { run: (await rerun(client, original.id)).id });
  expect(warnings).toEqual([
    expect.stringContaining("deleted since: gone.txt."),
    expect.stringContaining("after the original began: a.txt."),
    expect.stringContaining("HEAD has moved"),
  ]);
});
