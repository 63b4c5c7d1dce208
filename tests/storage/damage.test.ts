import { closeSync, openSync, readdirSync, rmSync, statSync, writeSync } from "node:fs";
import { BYPASS, containing, finishedTask, script } from "../review/steps";
import { BACKGROUND, type Banyan, bash, expect, hold, test, until } from "../support";
import { holding, inStore, reviewOf, sqlite, UNASKED } from "./steps";

function overwrite(file: string, at: number, length: number) {
  const descriptor = openSync(file, "r+");
  writeSync(descriptor, Buffer.alloc(length, 0xee), 0, length, at);
  closeSync(descriptor);
}

const HARMS: Record<string, (file: string) => void> = { deleted: rmSync, damaged: (file) => overwrite(file, 0, 100) };

for (const [how, harm] of Object.entries(HARMS)) {
  test(`a copy is offered again once its snapshots are ${how}`, async ({ banyan, model, project }) => {
    const { tasks } = await finishedTask(banyan, model, "echo 1 > new.txt; rm README.md");
    const file = inStore(banyan, "snapshots.db");
    await (await sqlite(banyan, file, "PRAGMA wal_checkpoint(TRUNCATE)")).close();
    harm(file);
    const told = new RegExp(`snapshots.db (is|was) ${how}`);
    expect((await banyan.cli(["doctor"])).stdout).toMatch(told);
    expect(await tasks("accept")).toMatchObject({ code: 0 });
    expect(project.git("status", "--short")).toBe(" D README.md\n?? new.txt\n");
    expect((await banyan.cli(["doctor"])).stdout).toMatch(told);
  });
}

test("snapshots that are deleted under a running Banyan start afresh", async ({ banyan, model, project }) => {
  model.on("First", bash("echo 1 > first.txt"), "Done.");
  model.on("Second", bash("echo 2 > second.txt"), "Done.");
  const client = await banyan.client();
  await client.complete("First", BYPASS);
  rmSync(inStore(banyan, "snapshots.db"));
  const { lead } = await client.complete("Second", BYPASS);
  await client.quit();
  await banyan.cli(["tasks", "undo", lead, "--force"]);
  expect(project.git("status", "--short")).toBe("?? first.txt\n");
});

test("a damaged page of the journal ends a run with its cause", async ({ banyan, model }) => {
  model.on("Hello", "Hi.");
  await banyan.run("Hello");
  const file = banyan.data.path("journal.db");
  const { value: page, close } = await sqlite(banyan, file, "SELECT rootpage FROM sqlite_master WHERE name = 'events'");
  await close();
  overwrite(file, (page - 1) * 4096, 4096);

  expect(await banyan.run("Hello")).toMatchObject({ code: 1, stderr: containing("journal.db is damaged") });
  expect(await banyan.cli(["doctor"])).toMatchObject({ code: 1, stdout: containing("journal.db is damaged") });
});

/** Holds the journal back until the store has finished the work that `begin` starts, and then kills its process. */
async function killBeforeJournal(banyan: Banyan, begin: () => { kill(): Promise<unknown> }, isWritten: () => boolean) {
  const journal = await sqlite(banyan, banyan.data.path("journal.db"), "BEGIN IMMEDIATE");
  const process = begin();
  await until("the store to finish", () => isWritten() && statSync(inStore(banyan, "write.lock")).size === 0);
  await process.kill();
  await journal.close();
}

test("an accept that a kill kept from the journal is there after the next start", async ({
  banyan,
  model,
  project,
}) => {
  const { id } = await finishedTask(banyan, model, "echo 1 > new.txt");
  await killBeforeJournal(
    banyan,
    () => banyan.spawn(["tasks", "accept", id]),
    () => project.has("new.txt"),
  );
  expect(await reviewOf(banyan)).toBe("accepted");
});

test("a rewind that a kill kept from the journal cuts the conversation too", async ({ banyan, model, project }) => {
  model.on("Say hello", "Hello.");
  model.on("Make a file", bash("echo 1 > new.txt"), "Made.");
  await banyan.run("Say hello");
  await banyan.run("--continue", "Make a file", ...UNASKED);
  const [{ id: session = "" } = {}] = await banyan.json<{ id: string }[]>("sessions", "list");
  const client = await banyan.client();
  const seq = (await client.review("RewindPoints", { session }))[1]?.seq ?? 0;
  const rewind = () => {
    client.forceUndo({ type: "rewind", session, seq }).catch(() => {});
    return client;
  };
  await killBeforeJournal(banyan, rewind, () => !project.has("new.txt"));

  const points = await (await banyan.client()).review("RewindPoints", { session });
  expect(points.map(({ text }) => text)).toEqual(["Say hello"]);
});

test("a deleted session's text is in no file", async ({ banyan, model, project }) => {
  const secret = "zyxwvutsecret";
  model.on("Stay", "Staying.");
  model.on("Remember", bash(`echo ${secret} | tee note.txt`), bash("rm note.txt"), `It is ${secret}.`);
  await banyan.run("Stay");
  await banyan.run(`Remember ${secret}`, ...UNASKED);
  await banyan.cli(["sessions", "search", secret]);
  const [{ id = "" } = {}] = await banyan.json<{ id: string }[]>("sessions", "list");
  expect([project.has("note.txt"), holding(banyan.data.root, secret).length >= 3]).toEqual([false, true]);

  expect(await banyan.cli(["sessions", "delete", id])).toMatchObject({ code: 0 });
  expect(holding(banyan.data.root, secret)).toEqual([]);
  expect((await banyan.cli(["sessions", "search", "Staying"])).stdout).toContain("Staying.");
});

test("deleting a session removes what its killed worker left", async ({ banyan, model }) => {
  const job = script(model, "coder", [hold("Never.")], { ...BACKGROUND, backend: "process" });
  const client = await banyan.client();
  const session = await client.start(job.prompt);
  await model.request(job.cue, 0);
  await client.kill();
  const remove = () => banyan.cli(["sessions", "delete", session.id]);
  expect(await remove()).toMatchObject({ code: 1, stderr: containing("is still running") });

  for (const { pid } of banyan.strays()) process.kill(pid, "SIGKILL");
  await banyan.noStrays();
  expect(readdirSync(banyan.data.path("workers"))).toHaveLength(1);
  // A killed process leaves the list of processes a moment before it lets go of its lock.
  await expect.poll(remove).toMatchObject({ code: 0 });
  expect([readdirSync(banyan.data.path("workers")), holding(banyan.data.root, job.cue)]).toEqual([[], []]);
});
