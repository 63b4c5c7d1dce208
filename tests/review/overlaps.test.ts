import { type Banyan, bash, type Client, expect, hold, type Project, type ScriptedModel, test } from "../support";
import { delegate, finishedTask, numbered, script } from "./steps";

const line = (number: number, text: string, file = "a.txt") => `sed -i '${number}s/.*/${text}/' ${file}`;

async function setUp(banyan: Banyan, model: ScriptedModel, project: Project) {
  project.commit({ "a.txt": numbered(), "b.txt": numbered() });
  const client = await banyan.client();
  const task = async (command: string, input = {}) =>
    (await delegate(client, script(model, "coder", [bash(command)], { run_in_background: true, ...input }).prompt)).id;
  return { client, task };
}

/** Each task, the other one, and the files. */
const overlaps = async (client: Client) =>
  (await client.review("Overlaps")).map(({ run, other, files }) => [run, other, ...files]);

test("two tasks overlap where they change the same lines, until one is decided", async ({ banyan, model, project }) => {
  const { client, task } = await setUp(banyan, model, project);
  const first = await task(`${line(2, "first")}; ${line(2, "first", "b.txt")}`);
  await task(line(3, "next line"));
  await task(line(2, "first"));
  expect(await overlaps(client)).toEqual([]);

  const second = await task(`${line(20, "second")}; ${line(2, "second", "b.txt")}`);
  const both = [
    [first, second, "b.txt"],
    [second, first, "b.txt"],
  ];
  expect(await overlaps(client)).toEqual(both);
  await client.review("Discard", { run: second });
  expect(await overlaps(client)).toEqual([]);
  await client.review("Restore", { run: second });
  expect(await overlaps(client)).toEqual(both);
  await client.review("Accept", { run: first, picks: null });
  expect(await overlaps(client)).toEqual([]);
});

test("a task at work overlaps from its step on, and no longer once it takes that back", async ({
  banyan,
  model,
  project,
}) => {
  const { client, task } = await setUp(banyan, model, project);
  const waiting = await task(line(2, "first"));
  const [revert, end] = [hold(bash("git checkout a.txt")), hold(bash("true"))];
  await client.start(script(model, "coder", [bash(line(2, "second")), revert, end]).prompt);
  await revert.reached();
  expect(await overlaps(client)).toContainEqual([waiting, expect.anything(), "a.txt"]);
  revert.release();
  await end.reached();
  expect(await overlaps(client)).toEqual([]);
});

test("the user's own edits between two tasks are not their overlap", async ({ banyan, model, project }) => {
  const { client, task } = await setUp(banyan, model, project);
  await task(line(2, "first"));
  project.write({ "a.txt": numbered({ 2: "user", 20: "user" }) });
  await task(line(20, "second"));
  expect(await overlaps(client)).toEqual([]);
});

test("a deletion overlaps with an edit, and a rename only in the lines that it changes", async ({
  banyan,
  model,
  project,
}) => {
  const { client, task } = await setUp(banyan, model, project);
  const editor = await task(`${line(2, "edited")}; ${line(2, "edited", "b.txt")}`);
  await task(`${line(20, "moved")}; mv a.txt c.txt`);
  expect(await overlaps(client)).toEqual([]);
  const remover = await task("rm b.txt");
  expect(await overlaps(client)).toContainEqual([editor, remover, "b.txt"]);
});

test("tasks in different projects never overlap", async ({ banyan, model, project }) => {
  const { client, task } = await setUp(banyan, model, project);
  await task(line(2, "first"));
  const cwd = banyan.newProject("other").commit({ "a.txt": numbered() }).root;
  await banyan.cli(["run", script(model, "coder", [bash(line(2, "second"))]).prompt], { cwd });
  expect((await client.session("Attention")).runs).toHaveLength(2);
  expect(await overlaps(client)).toEqual([]);
});

test("a task that builds on another does not overlap with it", async ({ banyan, model, project }) => {
  const { client, task } = await setUp(banyan, model, project);
  const first = await task(line(2, "first"));
  const { session, parent } = await client.run(first);
  const next = script(model, "coder", [bash(line(2, "improved"))], { run_in_background: true, from_task: first });
  await client.send(parent ?? "", next.prompt);
  await client.run((run) => run.session === session && run.id !== first && run.review.offer?.files === 1);
  expect(await overlaps(client)).toEqual([]);
});

test("the command line warns once, with the file and the other task", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": numbered() });
  const first = await finishedTask(banyan, model, line(2, "first"));
  const { stderr } = await banyan.run(script(model, "coder", [bash(line(2, "b")), bash(line(2, "c"))]).prompt);
  expect(stderr.match(/^!.*/gm)).toEqual([
    `! coder: A job changes the same lines as coder: A job (task ${first.id}) in a.txt`,
  ]);
  expect((await first.tasks("show")).stdout).toMatch(/Same lines as:\n {2}coder: A job \(task \w+\) in a\.txt/);
});
