import { expect, test, until } from "../support";
import { EVERYTHING, moody, serverProcesses, userServers } from "./support";

test("the settings show servers' state, tools and log, and save the search address", async ({ banyan, project }) => {
  const complain = "console.error('<b>no licence</b>'); process.exit(7)";
  userServers(banyan, { demo: EVERYTHING, broken: { command: "node", args: ["-e", complain] } });
  banyan.home.defineAgent("clerk", { mcpServers: JSON.stringify([{ desk: moody() }]) });
  const window = await banyan.window([project.root]);
  await window.button("Settings").click();
  expect(serverProcesses(banyan)).toEqual([]);
  await window.role("tab", "Servers").click();
  const row = (name: string) => window.role("article", name);

  await row("demo").having("Running").button(/^demo/).click();
  await row("demo").shows("mcp__demo__echo");
  await row("broken")
    .having("exit status: 7")
    .button(/^broken/)
    .click();
  await row("broken").role("log").shows("<b>no licence</b>");
  await window.screenshot("servers");
  await row("desk").having("Not started").button("Start").click();
  await row("desk").shows("6 tools");

  const before = serverProcesses(banyan).map(({ pid }) => pid);
  await row("demo").button("Restart").click();
  await until("a new process", () => serverProcesses(banyan).some(({ pid }) => !before.includes(pid)));
  await window.button("Trust this folder").click();
  await window.hides("This folder is not trusted");
  await row("demo").shows("Running");

  await window.role("tab", "Web").click();
  await window.role("textbox", /SearXNG address/).fill("http://localhost:8888");
  await window.press("Enter");
  await window.shows("agents use SearXNG");
  expect(JSON.parse(banyan.data.read("settings.json")).web).toEqual({ searxng_url: "http://localhost:8888" });
  await window.screenshot("web-settings");
});
