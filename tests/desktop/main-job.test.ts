/** `scripts/check-packages` runs these on installed executables. */

import type { RunSummary } from "../../ui/src/protocol";
import { agent, BACKGROUND, bash, edit, expect, type Project, read, type ScriptedModel, test, until } from "../support";
import { send } from "../window/steps";

function stage(model: ScriptedModel, project: Project) {
  project.commit({ "port.txt": "port = 80\n" });
  model.always("Move the port", agent("coder", "Set it to 8123", BACKGROUND), "A coder has it.");
  model.on("Set it to 8123", read("port.txt"), edit("port.txt", "80", "8123"), bash("cat port.txt"), "Changed.");
}

test("on the command line, a coder's change waits for review and is accepted", async ({ banyan, model, project }) => {
  stage(model, project);
  expect((await banyan.run("Move the port")).code).toBe(0);
  expect(project.read("port.txt")).toBe("port = 80\n");

  const [task] = await banyan.json<RunSummary[]>("tasks", "list");
  expect((await banyan.cli(["tasks", "accept", task?.id ?? ""])).code).toBe(0);
  expect(project.read("port.txt")).toBe("port = 8123\n");
});

test("in the window, a coder's change waits for review and is accepted", async ({ banyan, model, project }) => {
  stage(model, project);
  const window = await banyan.window();
  await send(window, "Move the port");
  await window.shows("A coder has it.");
  await window.button(/^Inbox/).click();
  await window.css(".inbox [role=option]").having("coder task").click();
  await window.button("Accept 1 of 1").appears();
  expect(project.read("port.txt")).toBe("port = 80\n");

  await window.button("Accept 1 of 1").click();
  await until("the accepted change", () => project.read("port.txt") === "port = 8123\n");
});
