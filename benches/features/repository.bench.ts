import { afterAll } from "vitest";
import {
  agent,
  type Banyan,
  bash,
  call,
  edit,
  expect,
  type Project,
  read,
  type ScriptedModel,
  test,
  until,
} from "../../tests/support";
import { pathOf, RARE_WORD, Repositories } from "./inputs";
import { cli, command, counted, heading, median, program, row, steps, type Timed, times } from "./measure";

const ROUNDS = 5;
const SIZES = [
  { size: "small", files: 100, changed: 3 },
  { size: "large", files: 100_000, changed: 1000 },
];

const repeated = (step: Timed) => times(ROUNDS, () => step);
const rewrite = (files: number) =>
  bash(`find packages/p0 -type f | sort | head -n ${files} | xargs sed -i 3s/limit/most/`);

const repositories = new Repositories();
afterAll(() => repositories.clear());

type Part = (typeof SIZES)[number] & { banyan: Banyan; model: ScriptedModel; project: Project };

function inRepositories(name: string, part: (given: Part) => Promise<void>) {
  test.for(SIZES)(`${name}, $size`, async (size, { banyan, model, project }) => {
    repositories.lend(project, size.files);
    await part({ ...size, banyan, model, project });
    repositories.takeBack(project, size.files);
  });
}

async function ripgrep(banyan: Banyan, args: string[]) {
  const costs = [];
  for (let round = 0; round < ROUNDS; round++) {
    costs.push(await program(banyan, "rg", ["--hidden", "--glob=!.git", ...args, "."]));
  }
  return median(costs);
}

inRepositories("search", async ({ files, banyan, model }) => {
  heading(banyan, `Searching ${counted(files, "files")}`);
  const pattern = String.raw`compute\(\d*7, "\w*z"`;
  const searches = [
    ["Grep for a rare word", call("Grep", { pattern: RARE_WORD }), ["-l", RARE_WORD]],
    ["Grep for a word in every file", call("Grep", { pattern: "LIMIT", "-i": true }), ["-il", "LIMIT"]],
    ["Grep for the lines of a regex", call("Grep", { pattern, output_mode: "content" }), ["-n", pattern]],
    ["Glob", call("Glob", { pattern: "**/*7.ts" }), ["--files", "--glob=*7.ts"]],
  ] as const;
  for (const [name, step, args] of searches) {
    const own = (await steps(banyan, model, repeated([name, step, "packages/p0/"]))).get(name);
    const peer = await ripgrep(banyan, [...args]);
    row(`  ripgrep; Banyan takes ${((own?.ms ?? Number.NaN) / peer.ms).toFixed(2)} times as long`, peer);
  }
});

inRepositories("snapshots", async ({ files, changed, banyan, model, project }) => {
  heading(banyan, `Snapshots of ${counted(files, "files")}`);
  const touch = bash("echo 1 >> README.md; echo touched");
  await steps(banyan, model, [
    ["The first command that writes", touch, "touched"],
    ...repeated(["A later one", touch, "touched"]),
  ]);
  await steps(banyan, model, [
    ["The first one of the next process", touch, "touched"],
    ["Read", read(pathOf(1)), "value_0"],
    ["Edit", edit(pathOf(1), "value_0", "first"), "Edited"],
    [`A command that changes ${counted(changed, "files")}`, rewrite(changed), ""],
  ]);
  row("For comparison, git status", await program(banyan, "git", ["status", "--short"]));

  const [{ id = "", lead = "" } = {}] = await banyan.json<{ id: string; lead: string }[]>("sessions", "list");
  expect(await cli(banyan, "tasks diff", "tasks", "diff", lead)).toContain("most");
  await cli(banyan, "tasks undo", "tasks", "undo", lead, "--force");
  await cli(banyan, "tasks redo", "tasks", "redo", lead);
  const client = await banyan.client();
  const [point] = await client.review("RewindPoints", { session: id });
  const target = { type: "rewind", session: id, seq: point?.seq ?? 0 } as const;
  await command(client, "Previewing a rewind", () => client.review("PreviewUndo", { target }));
  await command(client, "Rewinding", () => client.forceUndo(target));
  expect(project.git("status", "--short")).toBe(" M README.md\n");
  await cli(banyan, "tasks prune", "tasks", "prune");
});

inRepositories("copies", async ({ files, changed, banyan, model, project }) => {
  heading(banyan, `Copies of ${counted(files, "files")}, with ${counted(files / 2, "more in node_modules")}`);
  async function delegate(name: string) {
    await steps(banyan, model, [
      [name, agent("coder", "Work in your copy.", { isolation: "worktree" }), "isolated copy"],
      ["  Its first command", bash(`wc -l node_modules/${pathOf(0)} | tee count`), "31 node_modules/"],
      [`  A command that changes ${counted(changed, "files")}`, rewrite(changed), ""],
      ["  From its report to the lead's next request", "Finished.", "await the user's review"],
    ]);
    return (await banyan.json<{ id: string }[]>("tasks", "list"))[0]?.id ?? "";
  }
  const first = await delegate("Making the first copy");
  const second = await delegate("Making another");
  await cli(banyan, "tasks show", "tasks", "show", first);
  expect(await cli(banyan, "tasks diff", "tasks", "diff", first)).toContain("most");
  await cli(banyan, "tasks discard, which gives up the copy", "tasks", "discard", second);
  await cli(banyan, "tasks accept, which does too", "tasks", "accept", first);
  await cli(banyan, "tasks undo", "tasks", "undo", first);
  await cli(banyan, "tasks accept --commit", "tasks", "accept", first, "--commit", "Rename", "--trust");
  expect(project.git("show", "--shortstat")).toContain(`${changed + 1} files changed`);

  const three = bash("echo 1 | tee one two three");
  await steps(banyan, model, [
    ["A third copy", agent("coder", "Work in your copy.", { isolation: "worktree" }), "isolated copy"],
    ["  A command that changes 3 files", three, "1"],
    ["  From its report to the lead's next request", "Finished.", "await the user's review"],
  ]);
  const [{ id: run = "" } = {}] = await banyan.json<{ id: string }[]>("tasks", "list");
  const client = await banyan.client();
  await client.review("Result", { run });
  await command(client, "Accepting them", () => client.review("Accept", { run, picks: null }));
  await until("its copy to go", async () => !(await client.review("Result", { run })).folder);
  const target = { type: "run", run, subtree: true } as const;
  await command(client, "Undoing them", () => client.review("Undo", { target }));
  await cli(banyan, "tasks prune, which deletes what is left of the copies", "tasks", "prune");
});

inRepositories("checks", async ({ files, banyan, model, project }) => {
  heading(banyan, `Checking a change in ${counted(files, "files")}, with a command that does nothing`);
  const check = (name: string, run: string, ...flags: string[]) => cli(banyan, name, "tasks", "check", run, ...flags);
  model.on("Write three files.", bash("echo 1 | tee one two three"), "Finished.");
  await banyan.run("Write three files.", "--isolated");
  await banyan.cli(["checks", "set", "true"]);
  const [{ id = "" } = {}] = await banyan.json<{ id: string }[]>("tasks", "list");
  await check("tasks check", id);
  await cli(banyan, "tasks list, which looks whether the result is stale", "tasks", "list");
  project.write({ [pathOf(1)]: "edited\n" });
  await check("tasks check after an edit, so also merged", id);
  const client = await banyan.client();
  await client.checks("Results", { runs: [id] });
  await command(client, "Looking again in a process that stays", () => client.checks("Results", { runs: [id] }));
});
