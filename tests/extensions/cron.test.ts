import { call, expect, hold, test, until } from "../support";
import { extensions, failures, JOBS, say, storedJobs } from "./steps";

const YEARLY = "30 9 1 7 *";
const create = (prompt: string, more = {}) => call("CronCreate", { cron: YEARLY, prompt, ...more });

test("jobs are made, listed and deleted, in local time", async ({ banyan, model }) => {
  banyan.env.TZ = "Asia/Shanghai";
  const faulty = [{ cron: "* * * * * *" }, { cron: "61 * * * *" }, { cron: "0 0 30 2 *" }, { prompt: " " }];
  model.on(
    "Begin",
    [create("Water the plants"), ...faulty.map((more) => create("x", more))],
    call("CronList"),
    "Done.",
  );
  model.on(
    "Cancel it",
    () => [call("CronDelete", { id: storedJobs(banyan)[0]?.id ?? "" }), call("CronDelete", { id: "none" })],
    "Done.",
  );
  expect((await banyan.run("Begin")).code).toBe(0);

  expect(failures(await model.request("Begin", 1))).toEqual([false, true, true, true, true]);
  expect((await model.request("Begin", 2)).lastResult).toMatch(
    /recurring, next .*07-01 09:30 \(UTC\+08:00\): Water the plants/,
  );
  expect(storedJobs(banyan).map(({ next_at }) => new Date(next_at).toISOString().slice(5))).toEqual([
    "07-01T01:30:00.000Z",
  ]);

  await banyan.run("Cancel it");
  expect(failures(await model.request("Cancel it", 1))).toEqual([false, true]);
  expect(storedJobs(banyan)).toEqual([]);
});

test("many missed times fire once, even if a crash hid that they had", async ({ banyan, model }) => {
  model.on("Begin", create("Water the plants"), "Done.").on("Water the plants", "Watered.");
  await banyan.run("Begin");
  const overdue = storedJobs(banyan).map((job) => ({ ...job, next_at: Date.UTC(2020, 6, 1) }));

  for (const _ of ["after a long sleep", "before the job was moved on"]) {
    banyan.data.write({ [JOBS]: overdue });
    const client = await banyan.client();
    await until("the job to move on", () => storedJobs(banyan).every(({ next_at }) => next_at > Date.now()));
    await client.idle({ id: overdue[0]?.session ?? "" });
    await client.quit();
    expect(model.requestsTo("Water the plants")).toHaveLength(1);
  }
});

test("with two processes open a job fires once, and a single one then ends", async ({ banyan, model }) => {
  model.on("Begin", create("/init Water the plants", { recurring: false }), "Done.").on("Water the plants", "Watered.");
  const [first, second] = [await banyan.client(), await banyan.client()];
  const session = await first.complete("Begin");
  await second.update("jobs_changed");
  banyan.data.write({ [JOBS]: storedJobs(banyan).map((job) => ({ ...job, next_at: Date.now() + 500 })) });

  await until("the job to end", () => storedJobs(banyan).length === 0);
  await first.idle(session);
  const posted = (await second.transcript(session.lead)).filter(({ body }) => body.type === "mail_posted");
  expect(posted).toHaveLength(2);
  expect(model.requestsTo("Water the plants").map(({ user }) => user.includes("Write a CLAUDE.md"))).toEqual([false]);
});

test("firings do not pile up before a busy lead", async ({ banyan, model }) => {
  const busy = hold("Done.");
  model.on("Begin", create("Water the plants"), busy).on("Water the plants", "Watered.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await busy.reached();
  for (const next_at of [1000, 2000]) {
    banyan.data.write({ [JOBS]: storedJobs(banyan).map((job) => ({ ...job, next_at })) });
    await until("the job to move on", () => storedJobs(banyan).every((job) => job.next_at > Date.now()));
  }
  expect((await client.open(session.id)).runs[0]?.mailbox).toHaveLength(1);
  busy.release();
  await client.idle(session);
});

test("a job ends with its session, and a damaged file is reported and kept", async ({ banyan, model }) => {
  model.on("Begin", create("Water the plants"), "Done.").on("Another", create("Feed the cat"), "Failed.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  expect(await extensions(client)("Jobs")).toMatchObject([{ prompt: "Water the plants", session_title: "Begin" }]);

  const sound = banyan.data.read(JOBS);
  banyan.data.write({ [JOBS]: sound.slice(0, 40) });
  await say(client, session, "Another");
  expect((await model.request("Another", 1)).lastResult).toContain(JOBS);
  expect(banyan.data.read(JOBS)).toBe(sound.slice(0, 40));

  banyan.data.write({ [JOBS]: sound });
  await client.session("Delete", { session: session.id });
  expect([await extensions(client)("Jobs"), storedJobs(banyan)]).toEqual([[], []]);
});
