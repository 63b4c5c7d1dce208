/** A rename is one change, however much the file was edited with it. */

import { lead } from "../sandbox/steps";
import { bash, expect, test } from "../support";
import { BYPASS, containing, delegate, finishedTask, numbered, script } from "./steps";

const rewrite = (file: string) => `sed -i '6,$s/line/new/' ${file}`;
const rewritten = (edits: Record<number, string> = {}) =>
  numbered({ ...Object.fromEntries(Array.from({ length: 25 }, (_, at) => [at + 6, `new ${at + 6}`])), ...edits });

for (const [what, move, name] of [
  ["file", "mv src/a.txt src/b.txt", "src/b.txt"],
  ["folder", "mv src lib", "lib/a.txt"],
] as const) {
  test(`an undo follows a renamed ${what} that was rewritten in the same command`, async ({
    banyan,
    model,
    project,
  }) => {
    project.commit({ "src/a.txt": numbered() });
    const client = await banyan.client();
    const first = await client.complete(lead(model, bash("sed -i '2s/.*/first/' src/a.txt")).prompt, BYPASS);
    const second = await client.complete(lead(model, bash(`${move}; ${rewrite(name)}`)).prompt, BYPASS);
    await client.review("Undo", { target: { type: "run", run: first.lead, subtree: true } });
    expect([project.read(name), project.has("src/a.txt")]).toEqual([rewritten(), false]);
    await client.review("Undo", { target: { type: "run", run: second.lead, subtree: true } });
    expect(project.git("status", "--short")).toBe("");
  });
}

test("a task's rename with a rewrite takes the user's edit along", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": numbered() });
  const { tasks } = await finishedTask(banyan, model, `git mv a.txt b.txt; ${rewrite("b.txt")}`);
  project.write({ "a.txt": numbered({ 2: "mine" }) });
  expect((await tasks("accept")).code).toBe(0);
  expect([project.read("b.txt"), project.has("a.txt")]).toEqual([rewritten({ 2: "mine" }), false]);
});

test("a conflict in a renamed file says where the working tree has it", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": numbered() });
  const { tasks } = await finishedTask(banyan, model, "mv a.txt b.txt; sed -i '2s/.*/coder/' b.txt");
  project.write({ "a.txt": numbered({ 2: "mine" }) });
  const stderr = containing("b.txt was changed in the same lines (the working tree has it as a.txt)");
  expect(await tasks("accept")).toMatchObject({ code: 1, stderr });
});

test("a rename is one file of its step, and of its undo", async ({ banyan, model }) => {
  const client = await banyan.client();
  const { id: run } = await delegate(client, script(model, "coder", [bash("mv README.md READ.md")], {}).prompt, BYPASS);
  await client.review("Undo", { target: { type: "run", run, subtree: true } });
  expect(await client.review("Steps", { run })).toMatchObject([
    { kind: "undo", files: ["README.md"], undone: 0 },
    { kind: "call", files: ["READ.md"], undone: 1 },
  ]);
});
