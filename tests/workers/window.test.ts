import { inForce } from "../setup/steps";
import { agent, BACKGROUND, CLI, expect, hold, write } from "../support";
import { send, treeRow } from "../window/steps";
import { serveSsh, test } from "./machines";

test("a host is added and tested, and its agent outlives the window", async ({ banyan, host, model, project }) => {
  const { address } = await serveSsh(banyan, host);
  const working = hold(write("port.txt", "8123\n"));
  model.always(
    "Set the port",
    agent("coder", "Write it down", { ...BACKGROUND, description: "Fix the port" }),
    "Sent.",
  );
  model.on("Write it down", working, "Written.");
  const window = await banyan.window();

  await window.button("Settings").click();
  await window.role("tab", "Backends").click();
  await window.button("Add a host").click();
  await window.role("textbox", /^Name/).fill("build");
  await window.role("textbox", /^Address/).fill(address);
  await window.role("textbox", /^Path/).fill("~/bin/banyan");
  await window.screenshot("workers-host");
  await window.button("Save and test").click();
  await window.role("alert").shows("has no Banyan");
  await window.screenshot("workers-missing");
  await window.button("Edit").click();
  await window.role("textbox", /^Path/).fill(CLI);
  await window.button("Save and test").click();
  await window.role("region", "build").shows("Ready");
  await window.role("combobox").select("build");
  await expect.poll(async () => (await inForce(window)).workers.backend).toBe("build");

  await window.button(/New session/).click();
  await send(window, "Set the port");
  await working.reached();
  await treeRow(window, "coder").shows("@build");
  await window.css(".tray").shows("@build");
  await window.close();
  await window.role("dialog").shows("Fix the port");
  await window.screenshot("workers-quit");
  await window.kill();
  working.release();
  await model.request("Write it down", 1);

  const again = await banyan.window();
  // The Inbox opens on its first entry, so that must have arrived.
  await again.button(/Inbox/).having("1").click();
  await again.shows("Written.");
  await again.button(/^Accept/).click();
  await again.shows("Its changes are in your working tree");
  expect(project.read("port.txt")).toBe("8123\n");
});
