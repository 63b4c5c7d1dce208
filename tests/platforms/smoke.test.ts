/** What rests on code that differs between systems. The release workflow runs these on each package. */

import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { expect, onTestFinished } from "vitest";
import type { RunSummary } from "../../ui/src/protocol";
import { agent, BACKGROUND, bash, call, edit, hold, read, write } from "../support/model/script";
import { Project } from "../support/project";
import { until } from "../support/wait";
import { type Machine, test } from "./machine";

const UNASKED = ["--permission-mode", "bypassPermissions"];

async function onlyTask(machine: Machine): Promise<string> {
  const tasks: RunSummary[] = JSON.parse(await machine.banyan("tasks", "list", "--json"));
  expect(tasks).toHaveLength(1);
  return tasks[0]?.id ?? "";
}

/** A command whose grandchild keeps a connection open for as long as it lives. */
async function lastingCommand({ project }: Machine): Promise<{ command: string; connected: Promise<Socket> }> {
  const server = createServer((socket) => socket.on("error", () => {}).resume());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  project.write({
    "child.cjs": `require("net").connect(${(server.address() as AddressInfo).port}, "127.0.0.1");`,
    "parent.cjs": `require("child_process").spawn(process.execPath, ["child.cjs"]);`,
  });
  return { command: "node parent.cjs", connected: once(server, "connection").then(([socket]) => socket) };
}

test("a coder's change in a plain folder is reviewed, accepted and undone", async ({ machine, model }) => {
  const { project } = machine;
  project.write({ "src/端口.txt": "port = 80\r\n" });
  model.always("Move the port", agent("coder", "Set it to 8123", { isolation: "worktree" }), "A coder did it.");
  const changes = [edit("src/端口.txt", "80", "8123"), write("docs/new/port.md", "8123\n")];
  model.on("Set it to 8123", call("Grep", { pattern: "port" }), read("src/端口.txt"), changes, "Changed.");

  await machine.banyan("run", "Move the port");
  expect((await model.request("Set it to 8123", 1)).lastResult).toContain("src/端口.txt");
  expect(project.read("src/端口.txt")).toBe("port = 80\r\n");

  const task = await onlyTask(machine);
  expect(await machine.banyan("tasks", "diff", task)).toContain("b/docs/new/port.md");
  await machine.banyan("tasks", "accept", task);
  expect([project.read("src/端口.txt"), project.read("docs/new/port.md")]).toEqual(["port = 8123\r\n", "8123\n"]);
  await machine.banyan("tasks", "undo", task);
  expect([project.read("src/端口.txt"), project.has("docs")]).toEqual(["port = 80\r\n", false]);
});

test("what a coder's command writes in a repository is accepted", async ({ machine, model }) => {
  const project = new Project(machine.project.root, machine.env).commit({ "src/port.txt": "80\n" });
  model.always("Move the port", agent("coder", "Set it to 8123", BACKGROUND), "A coder has it.");
  model.on("Set it to 8123", bash("echo 8123 > src/port.txt && git status --short"), "Changed.");

  await machine.banyan("run", ...UNASKED, "Move the port");
  expect((await model.request("Set it to 8123", 1)).lastResult).toContain("M src/port.txt");
  await machine.banyan("tasks", "accept", await onlyTask(machine));
  expect(project.git("diff")).toContain("-80\n+8123");
});

test("a denied file is neither read nor searched", async ({ machine, model }) => {
  machine.project.write({
    "keys/live.txt": "swordfish",
    ".claude/settings.json": { permissions: { deny: ["Read(./keys/**)"] } },
  });
  model.on("Look", read("keys/live.txt"), call("Grep", { pattern: "sword", output_mode: "content" }), "No.");

  await machine.banyan("run", ...UNASKED, "Look");
  expect((await model.request("Look", 1)).lastResult).toContain("Read(./keys/**)");
  expect((await model.request("Look", 2)).raw).not.toContain("swordfish");
});

test("a second process stops a task of the first", async ({ machine, model }) => {
  const never = hold("Too late.");
  model.on("Explore", agent("explorer", "Take your time"), "It was stopped.");
  model.on("Take your time", never);
  const first = machine.start("banyan", "run", "Explore");
  await never.reached();

  await machine.banyan("tasks", "stop", await onlyTask(machine));
  expect((await first.ended()).stdout).toContain("It was stopped.");
});

test("a command reaches the shell as it was written, without the model's key", async ({ machine, model }) => {
  const text = String.raw`a\\b "c\" * ~ /d {e,f} %PATH% é`;
  model.on("Print", bash(`printf '%s\\n' '${text}'\necho "key=$ANTHROPIC_API_KEY." >&2; exit 3`), "Printed.");

  await machine.banyan("run", ...UNASKED, "Print");
  const printed = (await model.request("Print", 1)).lastResult;
  expect(printed).toContain(`${text}\nkey=.`);
  expect(printed).toMatch(/code 3/);
});

test("stopping a task ends all that its command started", async ({ machine, model }) => {
  const { command, connected } = await lastingCommand(machine);
  const stillWorking = hold("Stopped.");
  model.on("Serve", agent("coder", "Start the server"), stillWorking);
  model.on("Start the server", bash(command));
  machine.start("banyan", "run", ...UNASKED, "Serve");
  const socket = await connected;

  await machine.banyan("tasks", "stop", await onlyTask(machine));
  await stillWorking.reached();
  await until("the grandchild to end", () => socket.closed);
});

test("killing Banyan ends all that a command started", async ({ machine, model }) => {
  const { command, connected } = await lastingCommand(machine);
  model.on("Serve", bash(command));
  const banyan = machine.start("banyan", "run", ...UNASKED, "Serve");
  const socket = await connected;

  await banyan.kill();
  await until("the grandchild to end", () => socket.closed);
});

// On Linux, the tests in desktop/ drive the window itself.
test.skipIf(process.platform === "linux")("the app starts, and takes over a second launch", async ({ machine }) => {
  const app = machine.start("banyan-desktop", machine.project.root);
  await app.until("the journal", () => machine.data.has("journal.db"));

  // The first answers only once it has made its window.
  expect((await machine.start("banyan-desktop").ended()).code).toBe(0);
  expect(app.running).toBe(true);
});
