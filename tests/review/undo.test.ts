import { readFileSync } from "node:fs";
import { say } from "../extensions/steps";
import { agent, bash, edit, expect, hold, read, test, write } from "../support";
import { BYPASS, delegate, numbered, script } from "./steps";

test("an LF edit to a CRLF file with a BOM keeps both, and undo is exact", async ({ banyan, model, project }) => {
  const original = Buffer.from("\ufeffone\r\ntwo\r\nthree\r\n");
  project.commit({ ".gitattributes": "* text=auto eol=lf\n" }).write({ "a.txt": original });
  const client = await banyan.client();
  const job = script(model, "coder", [read("a.txt"), edit("a.txt", "one\ntwo", "1\n2")], {});
  const task = await delegate(client, job.prompt, BYPASS);
  expect(project.read("a.txt")).toBe("\ufeff1\r\n2\r\nthree\r\n");

  await client.review("Undo", { target: { type: "run", run: task.id, subtree: true } });
  expect(readFileSync(project.path("a.txt"))).toEqual(original);
});

test("a rewind lists and restores a subagent's edits, and can be taken back", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": numbered() });
  model.on("First wish", write("early.txt", "stays"), "Granted.");
  model.on("Second wish", agent("coder", "Change things"), "Granted again.");
  model.on("Change things", bash("sed -i 's/^line 2$/agent/' a.txt; rm README.md"), "Changed.");
  model.on("Third wish", "Very well.");
  const client = await banyan.client();
  const session = await client.complete("First wish", BYPASS);
  await client.send(session.lead, "Second wish");
  await client.idle(session);
  project.write({ "a.txt": numbered({ 2: "agent", 20: "user" }) });

  const points = await client.review("RewindPoints", { session: session.id });
  const target = { type: "rewind", session: session.id, seq: points[1]?.seq ?? 0 } as const;
  const preview = await client.review("PreviewUndo", { target });
  expect(preview.files.map(({ diff }) => diff.path)).toEqual(["README.md", "a.txt"]);
  const id = await client.review("Undo", { target });
  expect([project.read("a.txt"), project.has("README.md")]).toEqual([numbered({ 20: "user" }), true]);

  await client.review("Undo", { target: { type: "undo", session: session.id, id } });
  expect([project.read("a.txt"), project.has("README.md")]).toEqual([numbered({ 2: "agent", 20: "user" }), false]);
  expect(await client.review("RewindPoints", { session: session.id })).toEqual(points);

  await client.review("Undo", { target });
  await client.send(session.lead, "Third wish");
  const { raw } = await model.request("Third wish", 0);
  expect([raw.includes("First wish"), raw.includes("Second wish"), project.has("early.txt")]).toEqual([
    true,
    false,
    true,
  ]);
});

test("a session cannot be rewound while it works", async ({ banyan, model }) => {
  const reply = hold("At last.");
  model.on("Take your time", reply);
  const client = await banyan.client();
  const session = await client.start("Take your time");
  await reply.reached();
  const [point] = await client.review("RewindPoints", { session: session.id });
  const target = { type: "rewind", session: session.id, seq: point?.seq ?? 0 } as const;
  await expect(client.forceUndo(target)).rejects.toThrow("still working");
});

test("outside git, agents work in place and undo keeps later work", async ({ banyan, model, project }) => {
  project.write({ "a.txt": numbered() }).remove(".git");
  const client = await banyan.client();
  const first = await delegate(client, script(model, "coder", [bash("sed -i '2s/.*/1st/' a.txt")]).prompt, BYPASS);
  await delegate(client, script(model, "coder", [bash("sed -i '20s/.*/2nd/' a.txt")]).prompt, BYPASS);
  expect(project.read("a.txt")).toBe(numbered({ 2: "1st", 20: "2nd" }));

  const changesOfLead = async (subtree: boolean) =>
    (await client.review("Changes", { run: first.parent ?? "", subtree })).files.length;
  expect([await changesOfLead(true), await changesOfLead(false)]).toEqual([1, 0]);
  await client.review("Undo", { target: { type: "run", run: first.id, subtree: true } });
  expect(project.read("a.txt")).toBe(numbered({ 20: "2nd" }));

  model.on("What now", "Noted.");
  await client.send(first.parent ?? "", "What now");
  expect((await model.request("What now", 0)).news).toContain("undone by the user");
});

test("steps that only read take no snapshot", async ({ banyan, model }) => {
  model.on("Look around", read("README.md"), bash("ls && cat README.md"), "Seen.");
  await (await banyan.client()).complete("Look around");
  expect(banyan.data.has("changes")).toBe(false);
});

test("a parent is told of a hundred changed files, and all of them are undone", async ({ banyan, model, project }) => {
  const client = await banyan.client();
  const job = script(model, "coder", [bash("seq -w 250 | xargs touch")], {});
  const task = await delegate(client, job.prompt, BYPASS);
  expect((await model.request(job.prompt, 1)).lastResult).toContain("099, 100, and 150 more");
  await client.forceUndo({ type: "run", run: task.id, subtree: true });
  expect(project.git("status", "--short")).toBe("");
});

test("the lead is told which files were undone, and that a redo brought them back", async ({ banyan, model }) => {
  model.on("Make both", bash("touch kept.txt gone.txt"), "Made.");
  const client = await banyan.client();
  const session = await client.complete("Make both", BYPASS);
  async function newsWith(cue: string) {
    model.on(cue, "Noted.");
    await say(client, session, cue);
    return (await model.request(cue, 0)).news;
  }
  const target = { type: "run", run: session.lead, subtree: true } as const;
  const id = await client.review("Undo", { target, keep: ["kept.txt"] });
  expect(await newsWith("What now")).toContain("were partly undone by the user. The undo concerns gone.txt.");
  await client.review("Undo", { target: { type: "undo", session: session.id, id } });
  expect(await newsWith("And then")).toContain("are back in gone.txt");
});
