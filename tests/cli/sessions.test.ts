import type { SessionSummary } from "../../ui/src/protocol";
import { agent, attempts, type Banyan, bash, expect, fail, hold, MODELS, test, until, write } from "../support";

const sessions = (banyan: Banyan) => banyan.json<SessionSummary[]>("sessions", "list");
const latest = async (banyan: Banyan) => (await sessions(banyan))[0]?.id ?? "";

test("--continue adds to the latest session, and --resume to a chosen one", async ({ banyan, model }) => {
  model.on("Topic one", "First.").on("Topic two", "Second.").on("And then?", "More.");
  await banyan.run("Topic one");
  const first = await latest(banyan);
  await banyan.run("Topic two");
  expect((await banyan.run("--continue", "And then?")).stdout).toBe("More.\n");
  await banyan.run("--resume", first, "And then?");
  expect(model.requestsTo("And then?").map((request) => request.texts("assistant"))).toEqual([["Second."], ["First."]]);
});

test("continuing a finished session prints its answer and sends nothing", async ({ banyan, model }) => {
  model.on("Answer once", "Just this.");
  await banyan.run("Answer once");
  expect(await banyan.run("--continue")).toMatchObject({ code: 0, stdout: "Just this.\n" });
  expect(model.requests).toHaveLength(1);
});

test("continuing a failed session tries again", async ({ banyan, model }) => {
  model.on("Try hard", attempts(fail(400, "not today"), "Today."));
  expect((await banyan.run("Try hard")).code).toBe(1);
  expect(await banyan.run("--continue")).toMatchObject({ code: 0, stdout: "Today.\n" });
});

test("a continued session takes a new model and mode", async ({ banyan, model, project }) => {
  model.on("Say hello", "Hello.").on("Now write", write("mark", "x"), "Written.");
  await banyan.run("Say hello");
  await banyan.run("-c", "--model", MODELS.responses, "--permission-mode", "acceptEdits", "Now write");
  expect((await model.request("Now write")).wire).toBe("responses");
  expect(project.has("mark")).toBe(true);
});

test("only this folder's sessions can be continued", async ({ banyan, model, project }) => {
  model.on("Stay here", "Here.");
  await banyan.run("Stay here");
  const cwd = banyan.newProject("other").root;
  const refusal = (text: string) => ({ code: 1, stdout: "", stderr: expect.stringContaining(text) });
  expect(await banyan.cli(["run", "--continue"], { cwd })).toEqual(refusal("No session to continue"));
  expect(await banyan.cli(["run", "--resume", await latest(banyan)], { cwd })).toEqual(refusal(project.root));
  expect(await banyan.run("--resume", "nonesuch")).toEqual(refusal("no session nonesuch"));
});

test.for(["SIGINT", "SIGTERM"] as const)(
  "%s ends commands and leaves the tree resumable",
  async (signal, { banyan, model }) => {
    model.on("Work long", agent("coder", "Run the long one"), "Recovered.");
    model.on("Run the long one", bash("touch begun; sleep 600"), "It was cut short.");
    const process = banyan.spawn(["run", "Work long", "--allowedTools", "Bash"]);
    await until("the command to start", () => banyan.strays().some(({ command }) => command === "sleep 600"));
    const { code, stdout, stderr } = await process.kill(signal);
    expect({ code, stdout }).toEqual({ code: 130, stdout: "" });
    await banyan.noStrays();
    expect(await sessions(banyan)).toMatchObject([{ state: "interrupted" }]);

    const [, ...advice] = stderr.match(/banyan (run) (--resume) (\w+)/) ?? [];
    expect(await banyan.cli(advice)).toMatchObject({ code: 0, stdout: "Recovered.\n" });
    expect((await model.request("Run the long one", 1)).lastResult).toContain("unknown");
  },
);

test("a request left open by a crash is refused without a terminal, and listed", async ({ banyan, model }) => {
  model.on("Write the mark", write("mark", "x"), "Refused.");
  const client = await banyan.client();
  await client.start("Write the mark");
  await client.asked();
  await client.kill();
  const { stdout } = await banyan.run("--continue", "--output-format", "json");
  expect(JSON.parse(stdout)).toMatchObject({ result: "Refused.", permission_denials: [{ tool_name: "Write" }] });
  expect(await sessions(banyan)).toMatchObject([{ state: "idle" }]);
});

test("sessions are listed, shown and deleted", async ({ banyan, model }) => {
  expect(await sessions(banyan)).toEqual([]);
  model.on("Older task", "Old.").on("Newer task", agent("explorer", "Help out"), "New.").on("Help out", "Helped.");
  await banyan.run("Older task");
  await banyan.run("Newer task");
  const id = await latest(banyan);

  const { stdout: table } = await banyan.cli(["sessions", "list"]);
  expect(table).toMatch(new RegExp(`^ID +STATE +UPDATED +TITLE\n${id} +idle +\\w+ ago +Newer task\n.*Older task\n$`));
  const { stdout: shown } = await banyan.cli(["sessions", "show", id]);
  expect(shown).toMatch(/✓ lead.*\n\w+ {4}✓ explorer: explorer task[\s\S]*user:\n {2}Newer task\n\nlead:\n {2}New\./);
  expect(await banyan.json("sessions", "show", id)).toMatchObject({
    session: { id },
    runs: [{ agent: "lead" }, { agent: "explorer" }],
    conversation: [
      { from: "user", text: "Newer task" },
      { from: "lead", text: "New." },
    ],
  });

  expect((await banyan.cli(["sessions", "delete", id])).code).toBe(0);
  expect(await sessions(banyan)).toMatchObject([{ title: "Older task" }]);
  expect((await banyan.cli(["sessions", "show", id])).code).toBe(1);
});

test("a session that works in one process cannot be driven or deleted by another", async ({ banyan, model }) => {
  const answer = hold("Only once.");
  model.on("Hold on", answer).on("Meanwhile", "In parallel.");
  const client = await banyan.client();
  const session = await client.start("Hold on");
  await answer.reached();

  const refusal = { code: 1, stderr: expect.stringContaining("another Banyan process") };
  expect(await banyan.run("--continue")).toMatchObject(refusal);
  expect(await banyan.cli(["sessions", "delete", session.id])).toMatchObject(refusal);
  expect((await banyan.run("Meanwhile")).stdout).toBe("In parallel.\n");

  answer.release();
  await client.idle(session);
  expect((await banyan.run("--resume", session.id)).stdout).toBe("Only once.\n");
  expect(answer.requests).toHaveLength(1);
});

test("another process follows a command's session, answers its request and stops it", async ({ banyan, model }) => {
  const never = hold("Too late.");
  model.on("Write the mark", write("mark", "x"), never);
  const client = await banyan.client();
  const terminal = banyan.terminal(["run", "Write the mark"]);
  const request = await client.asked("lead");
  await terminal.shows(/> $/);
  await request.allow();
  await terminal.shows("no longer needs an answer");
  await never.reached();
  expect(banyan.project.has("mark")).toBe(true);

  await client.session("Stop", { run: request.run.id });
  expect((await terminal.ended()).code).toBe(1);
  expect(terminal.text).toContain("Stopped by the user");
});
