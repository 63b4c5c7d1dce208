import { agent, attempts, bash, call, edit, expect, hold, read, shaped, test, until } from "../support";
import { choose, leadIsIdle, request, send, transcript, treeRow } from "../window/steps";
import { script } from "../workflows/steps";
import { screenshots, tab } from "./steps";

test("the timeline splits each run's time as it passes, zooms, opens a step and groups phases", async ({
  banyan,
  model,
}) => {
  const steps = `for (const bird of ["wren", "owl"]) for (const step of ["Find", "Name"]) {
    phase(step);
    await agent("Handle the " + bird, { agentType: "explorer", label: step + " " + bird });
  }`;
  banyan.home.write(script("birds", steps));
  const thinking = hold(bash("sleep 0.3; touch built"));
  const team = [agent("coder", "Build it"), agent("general-purpose", "Polish it")];
  model.on("Begin", agent("explorer", "Look around"), team, "All done.");
  model.on("Look around", read("README.md"), shaped("It is a sample.", { pace: 100 }));
  model.on("Build it", thinking, "Built.").on("Polish it", "Polished.");
  const window = await banyan.window();
  await send(window, "Begin");
  await tab(window, "Timeline").click();
  const lane = (name: string) => window.css(".timeline-lane").having(new RegExp(`^${name}`, "m"));
  const spans = (name: string, kind: string) => lane(name).css(`[data-kind=${kind}]`);

  await spans("coder", "model").appears();
  await spans("lead", "agents").appears();
  thinking.release();
  await spans("coder", "user").appears();
  await request(window).button("Allow").click();
  await leadIsIdle(window);
  await lane("coder").css(".agent-name").click();
  await window.css(".timeline-legend").shows(/coder[\s\S]*Model \d[\s\S]*Tools \d[\s\S]*Waiting for you \d/);
  await screenshots(window, "timeline");

  const waited = () => spans("coder", "user").evaluate<number>("return element.getBoundingClientRect().width");
  const before = await waited();
  await window.button("Fit run").click();
  await until("the run to fill the chart", async () => (await waited()) > before);
  const fitted = await waited();
  await window.css(".timeline-lanes").evaluate("element.focus()");
  await window.press("0");
  await until("the whole session", async () => (await waited()) < fitted);
  const whole = await waited();
  const wheel = `const { x, y, width } = element.getBoundingClientRect();
    const turn = { bubbles: true, cancelable: true, ctrlKey: true, deltaY: args[0], clientX: x + width / 2, clientY: y };
    return element.dispatchEvent(new WheelEvent("wheel", turn));`;
  expect(await spans("coder", "user").evaluate<boolean>(wheel, -200)).toBe(false);
  await until("the wheel to zoom in on the pointer", async () => (await waited()) > 1.5 * whole);
  await window.press("f", "ArrowRight");
  await window.css(".timeline [role=status]").shows(/^(Model|Queued|\d+ short steps) · /);

  await lane("coder").css('[title^="Waiting for you · Bash"]').click();
  await transcript(window).css("[data-found=true]").shows("touch built");
  await window.css(".run-strip").shows("coder");

  model.always("Sort the birds", call("Workflow", { name: "birds" }), "Started.").on("Handle the", "Handled.");
  await treeRow(window, "lead").click();
  await send(window, "Sort the birds");
  await tab(window, "Timeline").click();
  const byPhase = /FIND[\s\S]*Find wren[\s\S]*Find owl[\s\S]*NAME[\s\S]*Name wren[\s\S]*Name owl/;
  await window.css(".timeline-lanes").shows(byPhase);
  await window.css(".run-tree").shows(byPhase);
  await window.screenshot("timeline-phases");
});

test("a rerun with another agent stands beside the original", async ({ banyan, model, project }) => {
  project.commit({ "port.txt": "port = 80\n" });
  model.on("Begin", agent("coder", "Move the port"), "Moved.");
  const change = (port: number) => edit(project.path("port.txt"), "80", String(port));
  const reports = attempts("It is 8080 now.", "I chose 9090.");
  model.on("Move the port", read(project.path("port.txt")), attempts(change(8080), change(9090)), reports);
  const window = await banyan.window();
  await choose(window, "Ask before acting", "Accept edits");
  await send(window, "Begin");
  await transcript(window).shows("Moved.");
  await leadIsIdle(window);
  await treeRow(window, "coder").click();
  await tab(window, "Rerun").click();
  await window.css(".rerun-form select").select("general-purpose");
  await window.button("Run it again").click();

  const side = (name: string) => window.css(`.rerun-side[aria-label=${name}]`);
  await side("Original").shows(/coder[\s\S]*It is 8080 now\.[\s\S]*Edit[\s\S]*port = 80\s[\s\S]*port = 8080/);
  await side("Rerun").shows(/general-purpose[\s\S]*\$0\.0[\s\S]*I chose 9090\.[\s\S]*port = 80\s[\s\S]*port = 9090/);
  await screenshots(window, "rerun");
  expect([project.read("port.txt"), model.requestsTo("Begin").length]).toEqual(["port = 8080\n", 2]);
});
