import { chmodSync } from "node:fs";
import type { SessionSummary } from "../../ui/src/protocol";
import {
  APP,
  type AppWindow,
  agent,
  BACKGROUND,
  type Banyan,
  bash,
  expect,
  hold,
  test,
  text,
  until,
  write,
} from "../support";
import { systemTray, windowState } from "./steps";

async function start(window: AppWindow, { project }: Banyan, prompt: string, options = {}): Promise<SessionSummary> {
  await window.css(".composer textarea").appears();
  const command = { type: "Start", project: project.root, content: text(prompt), options } as const;
  return window.execute({ area: "session", command });
}

async function sessionStates(banyan: Banyan): Promise<string[]> {
  return (await banyan.json<SessionSummary[]>("sessions", "list")).map((session) => session.state);
}

test("the window opens at its size, on the folder that was named", async ({ banyan, project }) => {
  const window = await banyan.window(["project"], { cwd: banyan.home.root });
  expect(await window.invoke("launch_folder")).toBe(project.root);
  expect(await window.evaluate("return [innerWidth, innerHeight]")).toEqual([1440, 900]);
  await window.close();
  await window.ended();
  await banyan.noStrays();
});

test("a folder is picked in the system's dialog, or none", async ({ banyan }) => {
  const [window, desktop] = [await banyan.window(), await banyan.desktop()];
  const isOpen = async () => (await desktop.titles()).includes("Open a project");
  const pick = async (...keys: string[]) => {
    await window.evaluate('window.picked = window.__TAURI_INTERNALS__.invoke("pick_folder")');
    await until("the dialog", isOpen);
    // The dialog ignores keys until it has the focus and has read its folder.
    await until("the dialog to close", async () => {
      await desktop.tool("xdotool", "key", "--delay", "200", ...keys);
      return !(await isOpen());
    });
    return window.evaluate("return window.picked");
  };
  expect(await pick("Escape")).toBeNull();
  expect(await pick("alt+Home", "alt+o")).toBe(banyan.home.root);
});

test("web and mail links open in the system's browser, and no others", async ({ banyan, model }) => {
  banyan.scratch.write({ "bin/xdg-open": `#!/bin/sh\necho "$1" >> ${banyan.scratch.path("opened")}\n`, opened: "" });
  chmodSync(banyan.scratch.path("bin/xdg-open"), 0o755);
  const window = await banyan.window([], { env: { PATH: `${banyan.scratch.path("bin")}:${banyan.env.PATH}` } });
  for (const url of [`file://${banyan.project.path("README.md")}`, "javascript:void 0", "--help"]) {
    await expect(window.invoke("open_link", { url })).rejects.toThrow("Only http, https and mailto");
  }
  const links = [`${model.url}/page?a=1&b=2`, "mailto:test@example.invalid"];
  for (const url of links) await window.invoke("open_link", { url });
  await expect.poll(() => banyan.scratch.read("opened").trim().split("\n").toSorted()).toEqual(links);
});

test("the page loads nothing remote, runs no inline script and never leaves", async ({ banyan, model }) => {
  const reached: string[] = [];
  model.routes.set("/remote", (request) => reached.push(request.url ?? ""));
  const window = await banyan.window();
  const blocked = await window.evaluate(
    `const blocked = new Set();
     const add = (tag, fields) => document.body.append(Object.assign(document.createElement(tag), fields));
     return new Promise((resolve) => {
       document.addEventListener("securitypolicyviolation", (event) => {
         if (blocked.add(event.effectiveDirective.split("-")[0]).size === 4) resolve([...blocked].sort());
       });
       add("img", { src: args[0] });
       add("iframe", { src: args[0] });
       add("script", { textContent: "window.ran = true" });
       add("style", { textContent: "body { order: 7 }" });
       fetch(args[0]).catch(() => {});
     });`,
    `${model.url}/remote`,
  );
  expect(blocked).toEqual(["connect", "frame", "img", "script"]);

  await window.evaluate("window.open(args[0]); location.href = args[0]", `${model.url}/remote`);
  await expect(window.invoke("plugin:window|close")).rejects.toThrow("not allowed");
  const state = "return [location.protocol, window.ran, getComputedStyle(document.body).order]";
  expect(await window.evaluate(state)).toEqual(["tauri:", null, "7"]);
  expect(reached).toEqual([]);
});

test("a database that cannot be opened is named in the window and left alone", async ({ banyan }) => {
  const damaged = "this is not a database\n".repeat(100);
  banyan.data.write({ "journal.db": damaged });
  const window = await banyan.window();
  await window.shows("journal.db");
  expect(banyan.data.read("journal.db")).toBe(damaged);
});

test("SIGTERM ends the app's commands and leaves its work to the command line", async ({ banyan, model }) => {
  model.on("Work long", bash("touch begun; sleep 600"), "Picked up.");
  const window = await banyan.window();
  await start(window, banyan, "Work long", { mode: "bypassPermissions" });
  await until("the command to start", () => banyan.strays().some(({ command }) => command === "sleep 600"));
  expect((await banyan.run("--continue")).stderr).toContain("another Banyan process");
  await window.kill("SIGTERM");
  await banyan.noStrays();
  expect((await banyan.run("--continue")).stdout).toBe("Picked up.\n");
});

test("the app also opens with safe graphics, and SIGTERM is an orderly exit", async ({ banyan, project }) => {
  const [desktop, client] = [await banyan.desktop(), await banyan.client()];
  const app = banyan.program(APP, ["--safe-graphics", project.root]);
  await until("the page to open the project", async () => (await client.setup("RecentProjects")).length > 0);
  expect(await desktop.titles()).toEqual(["Banyan"]);
  expect((await app.kill("SIGTERM")).code).toBe(0);
});

test("the window shows a session that the command line drives", async ({ banyan, model }) => {
  const answer = hold("Seen from both.");
  model.on("From the terminal", answer);
  const window = await banyan.window();
  const process = banyan.spawn(["run", "From the terminal"]);
  await window.css("nav").text("From the terminal").click();
  answer.release();
  await window.shows("Seen from both.");
  expect((await process.ended()).stdout).toBe("Seen from both.\n");
});

test("work goes on behind a tray icon, whose menu shows the window and quits", async ({ banyan, model }) => {
  const desktop = await banyan.desktop();
  const { icons, choose } = await systemTray(desktop);
  const first = hold(write("mark", "x"));
  model.on("Keep at it", first, hold("Never."));
  const window = await banyan.window();
  await start(window, banyan, "Keep at it", { mode: "acceptEdits" });
  await first.reached();
  expect(icons).toEqual([]);

  await window.close();
  // A WebDriver click would wait for a frame, which a hidden window never draws.
  await window.button("Keep running").evaluate("setTimeout(() => element.click())");
  await expect.poll(() => windowState(desktop)).toBe("hidden");
  first.release();
  await until("the work to go on", () => banyan.project.has("mark"));
  await choose("Show Banyan");
  await expect.poll(() => windowState(desktop)).toBe("shown");

  await window.invoke("hide_window");
  await choose("Quit");
  await window.ended();
  expect(await sessionStates(banyan)).toEqual(["interrupted"]);
});

test("a request to close that comes before the page is drawn is asked about once it is", async ({ banyan, model }) => {
  const answer = hold("Never.");
  model.on("Keep at it", answer);
  const window = await banyan.window();
  await start(window, banyan, "Keep at it");
  await answer.reached();
  const go = async (address: string, type: string) => {
    await window.driver.send("url", { url: address });
    await until(type, () => window.driver.evaluate<boolean>("return document.contentType === arguments[0]", type));
  };
  // The page's own style sheet stands in for a page that takes long to start.
  const [page, sheet] = await window.evaluate<[string, string]>("return [location.href, document.styleSheets[0].href]");
  await go(sheet, "text/css");
  await window.close();
  // The window manager's requests arrive in order.
  await window.resize(1000, 700);
  await go(page, "text/html");
  await window.button("Keep running").appears();
});

test("on a desktop without a tray the window is minimised, not hidden", async ({ banyan }) => {
  const [window, desktop] = [await banyan.window(), await banyan.desktop()];
  await window.invoke("hide_window");
  await expect.poll(() => windowState(desktop)).toBe("minimised");
});

test("results and questions notify only while the user looks elsewhere", async ({ banyan, model }) => {
  const desktop = await banyan.desktop();
  const notifications = await desktop.notifications();
  const [found, asking] = [hold("Found."), hold(write("mark", "x"))];
  const background = agent("explorer", "Search on", { ...BACKGROUND, description: "<b>R&D</b>" });
  model.on("Seen work", "Seen.").on("Search on", found).on("Quick look", "Looked.");
  model.always("Unseen work", [background, agent("explorer", "Quick look")], asking, "Over.");
  const window = await banyan.window();
  await until("the focus", () => window.evaluate<boolean>("return document.hasFocus()"));
  await start(window, banyan, "Seen work");
  await window.css("nav").text("Seen work").click();
  await window.shows("Seen.");
  await window.role("treeitem").having("Idle").appears();

  await window.invoke("hide_window");
  await expect.poll(() => windowState(desktop)).toBe("minimised");
  await start(window, banyan, "Unseen work");
  await asking.reached();
  found.release();
  await until("the first notification", () => notifications[0]);
  asking.release();
  await until("the second notification", () => notifications[1]);
  expect(notifications).toMatchObject([
    { summary: "explorer finished", body: "&lt;b&gt;R&amp;D&lt;/b&gt;" },
    { summary: "lead needs your approval", body: "Unseen work" },
  ]);

  await desktop.clickNotification(2);
  await expect.poll(() => windowState(desktop)).toBe("shown");
  await window.button("Allow").appears();
});

test("notifications can be switched off", async ({ banyan, model }) => {
  banyan.settings({ features: { notifications: false } });
  const desktop = await banyan.desktop();
  const notifications = await desktop.notifications();
  model.on("Quiet work", "Hush.");
  const window = await banyan.window();
  await window.invoke("hide_window");
  await expect.poll(() => windowState(desktop)).toBe("minimised");
  await start(window, banyan, "Quiet work");
  await expect.poll(() => sessionStates(banyan)).toEqual(["idle"]);
  await window.kill("SIGTERM");
  expect(notifications).toEqual([]);
});
