import { agent, BACKGROUND, bash, call, expect, hold, test } from "../support";
import { choose, request, send, tray } from "./steps";

test("a double click answers one request, and not the one that takes its place", async ({ banyan, model, project }) => {
  model.on("Make both", bash("touch one"), bash("mkdir two"), "Neither.");
  const window = await banyan.window();
  await send(window, "Make both");
  await request(window).shows("touch one");
  await window.button(/^Inbox/).click();
  const next = request(window).having("mkdir two");

  const allow = window.css(".inbox .request").having("touch one").button("Allow");
  expect(await allow.doubleClick(() => next.css(".button-primary:enabled").appears())).toBe("Allow");
  await next.button("Deny with a note…").click();
  await next.button("Deny").click();
  await model.request("Make both", 2);
  expect([project.has("one"), project.has("two")]).toEqual([true, false]);
});

test("a double click withdraws one message", async ({ banyan, model }) => {
  model.on("Work", hold("Never."));
  const window = await banyan.window();
  await send(window, "Work");
  await window.css(".session textarea").appears();
  const queued = window.role("list", "Queued messages").css("li");
  for (const text of ["Keep this one", "Forget this one"]) {
    await send(window, text);
    await queued.shows(text);
  }

  const withdrawn = queued.having("Forget this one");
  expect(await withdrawn.button("Withdraw").doubleClick(() => withdrawn.disappears())).toBe("Withdraw");
  await send(window, "Keep this one too");
  await queued.shows("Keep this one too");
  expect(await queued.count()).toBe(2);
});

test("a double click stops one task, and removes one job", async ({ banyan, model }) => {
  const job = (prompt: string) => call("CronCreate", { cron: "0 9 1 7 *", prompt });
  const tasks = [agent("explorer", "Wait here", BACKGROUND), bash("sleep 600", BACKGROUND)];
  model.always("Start it all", [job("Water the plants."), job("Feed the cat.")], ...tasks, "Started.");
  model.on("Wait here", hold("Never."));
  const window = await banyan.window();
  await choose(window, "Ask before acting", "Bypass permissions");
  await send(window, "Start it all");
  await window.shows("Started.");

  const shell = tray(window).css("li").having("shell");
  expect(await shell.button("Stop").doubleClick(() => shell.disappears())).toBe("Stop");

  await window.button(/^Schedule\s*2$/).click();
  const jobs = window.role("list", "Schedule").css("li");
  expect(await jobs.button("Remove").doubleClick(() => jobs.nth(1).disappears())).toBe("Remove");
  const command = { type: "Jobs" } as const;
  expect(await window.execute({ area: "extensions", command })).toHaveLength(1);
  await tray(window).shows("agents 1/3 · shells 0/5");
});
