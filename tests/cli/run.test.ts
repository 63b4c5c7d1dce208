import type { Update } from "../../ui/src/protocol";
import {
  agent,
  attempts,
  BACKGROUND,
  bash,
  CLI,
  expect,
  fail,
  hold,
  MODELS,
  read,
  shaped,
  test,
  write,
} from "../support";

const JSON_OUTPUT = ["--output-format", "json"];
const THIRTY_CENTS = { usage: { input: 100_000, output: 0 } };

test("the answer alone goes to stdout, and progress to stderr", async ({ banyan, model }) => {
  model.on("Sum it up", ["Let me look.", agent("explorer", "Skim the readme")], "A sample.");
  model.on("Skim the readme", read("README.md"), "It says Sample.");
  const { code, stdout, stderr } = await banyan.run("Sum it up");
  expect({ code, stdout }).toEqual({ code: 0, stdout: "A sample.\n" });
  expect(stderr).toMatch(/Let me look\.\n● explorer: explorer task\n {2}explorer Read README\.md\n✓ explorer/);
  expect(stderr).not.toContain("A sample.");
});

test("a long answer is printed whole", async ({ banyan, model }) => {
  const long = "榕树 word ".repeat(30_000).trim();
  model.on("Say a lot", long);
  expect((await banyan.run("Say a lot")).stdout === `${long}\n`).toBe(true);
});

test("stdin is the prompt, or follows it", async ({ banyan, model }) => {
  model.on("From the pipe", "Heard.");
  expect((await banyan.cli(["run"], { stdin: "\uFEFFFrom the pipe\r\n" })).stdout).toBe("Heard.\n");
  await banyan.cli(["run", "Explain"], { stdin: "From the pipe\n" });
  expect(model.requests[0]?.texts("user")).toContain("From the pipe");
  expect(model.requests[1]?.user).toContain("Explain\n\nFrom the pipe");
});

test("a pipe that stays open and silent does not hold up a prompt", async ({ banyan, model }) => {
  model.on("Go ahead", "Went.");
  const process = banyan.program(CLI, ["run", "Go ahead"]);
  expect(await process.ended()).toMatchObject({ stdout: "Went.\n", stderr: expect.stringContaining("stdin") });
});

test.for([
  ["binary", Uint8Array.of(0xff, 0xfe, 0), "not UTF-8"],
  ["oversized", "x".repeat(10_000_001), "more than 10 MB"],
] as const)("%s stdin is refused before any request", async ([, stdin, message], { banyan, model }) => {
  expect(await banyan.cli(["run"], { stdin })).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(model.requests).toEqual([]);
});

test.for([
  [[], "Give a prompt"],
  [["  "], "Give a prompt"],
  [["x", "--permission-mode", "reckless"], "acceptEdits"],
  [["x", "--output-format", "xml"], "stream-json"],
  [["x", "--max-turns", "0"], "--max-turns"],
  [["x", "--max-budget-usd", "NaN"], "above 0"],
  [["--continue", "--resume", "a"], "cannot be used with"],
  [["--continue", "--agent", "coder"], "cannot be used with"],
] as const)("wrong usage has exit code 2: run %j", async ([args, message], { banyan }) => {
  expect(await banyan.run(...args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("a provider's refusal has exit code 1 and names the cause", async ({ banyan, model }) => {
  model.on("Try it", fail(401, "this key was revoked"));
  expect(await banyan.run("Try it")).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("was revoked") });
});

test("without a model, the error says how to connect one, also as JSON", async ({ banyan }) => {
  for (const name of Object.keys(banyan.env).filter((name) => /^(ANTHROPIC|OPENAI)_/.test(name)))
    delete banyan.env[name];
  const { code, stdout } = await banyan.run("Hello", ...JSON_OUTPUT);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    subtype: "error_during_execution",
    is_error: true,
    result: expect.stringContaining("ANTHROPIC_API_KEY"),
    session_id: null,
  });
});

test("a retry is announced with its cause", async ({ banyan, model }) => {
  model.on("Be patient", attempts(fail(429, "slow down", { "retry-after-ms": "20" }), "Through."));
  const { stdout, stderr } = await banyan.run("Be patient");
  expect(stdout).toBe("Through.\n");
  expect(stderr).toMatch(/lead retries now: .*slow down/);
});

test("--model chooses the model, and a tier follows its variable", async ({ banyan, model }) => {
  model.on("Who are you", "Me.");
  banyan.env.ANTHROPIC_DEFAULT_HAIKU_MODEL = "small-one";
  await banyan.run("Who are you", "--model", "big-one");
  await banyan.run("Who are you", "--model", "haiku");
  expect(model.requests.map((request) => request.model)).toEqual(["big-one", "small-one"]);
});

test("--agent puts a definition in the lead's place, and an unknown one lists the known", async ({ banyan, model }) => {
  banyan.project.defineAgent("poet", { tools: "Read" }, "Answer in verse.");
  model.on("Greet me", "Hail.");
  await banyan.run("Greet me", "--agent", "poet");
  expect(await model.request("Greet me")).toMatchObject({
    tools: ["Read"],
    system: expect.stringContaining("in verse"),
  });
  expect(await banyan.run("Greet me", "--agent", "bard")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("poet"),
  });
});

test("--coordinator gives a lead that cannot write, and its coder can", async ({ banyan, model, project }) => {
  model.on("Have it written", agent("coder", "Write the mark"), "Written.");
  model.on("Write the mark", write("mark", "x"), "Done.");
  await banyan.run("Have it written", "--coordinator", "--permission-mode", "acceptEdits");
  expect((await model.request("Have it written")).tools).not.toContain("Write");
  expect(project.read("mark")).toBe("x");
});

test("without a terminal a call that needs approval is refused, and the model is told why", async ({
  banyan,
  model,
}) => {
  const path = banyan.project.path("new.txt");
  model.on("Delegate it", agent("coder", "Create the file"), "It could not.");
  model.on("Create the file", write(path, "x"), "I was refused.");
  const { code, stdout, stderr } = await banyan.run("Delegate it", ...JSON_OUTPUT);
  expect(code).toBe(0);
  expect(banyan.project.has("new.txt")).toBe(false);
  expect((await model.request("Create the file", 1)).lastResult).toContain("nobody is there to ask");
  expect(stderr).toContain("coder Write new.txt was refused");
  expect(JSON.parse(stdout).permission_denials).toEqual([
    {
      tool_name: "Write",
      tool_use_id: expect.any(String),
      tool_input: { file_path: path, content: "x" },
      agent: "coder",
    },
  ]);
});

test.for([
  [["--permission-mode", "default"], []],
  [["--permission-mode", "plan"], []],
  [["--permission-mode", "dontAsk"], []],
  [["--permission-mode", "acceptEdits"], ["written"]],
  [
    ["--permission-mode", "bypassPermissions"],
    ["written", "ran"],
  ],
  [["--allowedTools", "Bash(sh make.sh:*)"], ["ran"]],
  [
    ["--allowedTools", "Write,Bash(sh make.sh:*)"],
    ["written", "ran"],
  ],
  [
    ["--allowed-tools", "Write", "--allowedTools", "Bash"],
    ["written", "ran"],
  ],
] as const)("%j lets through %j", async ([flags, made], { banyan, model, project }) => {
  project.commit({ "make.sh": "touch ran\n" });
  model.on("Make both", write("written", "x"), bash("sh make.sh"), "Tried.");
  expect((await banyan.run(...flags, "Make both")).code).toBe(0);
  expect(["written", "ran"].filter((name) => project.has(name))).toEqual(made);
});

test("a project's allow rules wait for --trust, which lasts for one call", async ({ banyan, model, project }) => {
  project.commit({ ".claude/settings.json": { permissions: { allow: ["Write"] } } });
  model.on("Write it down", write("note", "x"), "Tried.");
  expect((await banyan.run("Write it down")).stderr).toContain("not trusted");
  expect(project.has("note")).toBe(false);
  await banyan.run("Write it down", "--trust");
  project.remove("note");
  await banyan.run("Write it down");
  expect(project.has("note")).toBe(false);
});

test("settings that cannot be read are reported", async ({ banyan, model }) => {
  banyan.home.write({ ".claude/settings.json": "{ broken" });
  model.on("Carry on", "Fine.");
  expect((await banyan.run("Carry on")).stderr).toContain(".claude/settings.json");
});

test("--max-turns ends the lead as a failure", async ({ banyan, model }) => {
  model.always("Never stop", read("README.md"));
  const { code, stdout } = await banyan.run("Never stop", "--max-turns", "3", ...JSON_OUTPUT);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ subtype: "error_max_turns", is_error: true, num_turns: 3 });
  expect(model.requests).toHaveLength(3);
});

test("--max-budget-usd stops before the next request, and a higher one lets it go on", async ({ banyan, model }) => {
  const costly = shaped(read("README.md"), THIRTY_CENTS);
  model.on("Spend freely", costly, costly, "Spent.");
  const { code, stdout } = await banyan.run("Spend freely", "--max-budget-usd", "0.5", ...JSON_OUTPUT);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ subtype: "error_max_budget_usd", total_cost_usd: expect.closeTo(0.6) });
  expect(model.requests).toHaveLength(2);
  expect((await banyan.run("--continue", "--max-budget-usd", "1")).stdout).toBe("Spent.\n");
});

test("the JSON result counts the subagents' usage and cost", async ({ banyan, model }) => {
  const usage = { input: 1000, cache_read: 200, cache_write: 40, output: 10 };
  model.on("Add it up", shaped(agent("plan", "Count along"), { usage }), { text: "Three.", usage });
  model.on("Count along", { text: "One.", usage });
  const { stdout } = await banyan.run("Add it up", ...JSON_OUTPUT);
  const [session] = await banyan.json<{ id: string }[]>("sessions", "list");
  expect(JSON.parse(stdout)).toEqual({
    type: "result",
    subtype: "success",
    is_error: false,
    result: "Three.",
    session_id: session?.id,
    num_turns: 2,
    duration_ms: expect.any(Number),
    total_cost_usd: expect.closeTo((3 * (1000 * 3 + 200 * 0.3 + 40 * 3.75 + 10 * 15)) / 1e6, 6),
    usage: { input_tokens: 3000, cache_read_input_tokens: 600, cache_creation_input_tokens: 120, output_tokens: 30 },
    permission_denials: [],
    awaiting_review: [],
    check: null,
    tampered: false,
    checks: [],
    applied: [],
  });
});

test("an unknown price is never shown as zero", async ({ banyan, model }) => {
  model.on("What does it cost", "Who knows.");
  const { stdout, stderr } = await banyan.run("What does it cost", "--model", MODELS.chat, ...JSON_OUTPUT);
  expect(JSON.parse(stdout).total_cost_usd).toBeNull();
  expect(stderr).toContain("cost unknown");
});

test("stream-json prints text as it streams, every event in full, and the result last", async ({ banyan, model }) => {
  banyan.project.write({ "long.txt": `${"a line of filler\n".repeat(1000)}THE-END\n` });
  const answer = hold("Streamed words", { streaming: true });
  model.on("Stream it", read("long.txt"), answer);
  const process = banyan.spawn(["run", "Stream it", "--output-format", "stream-json"]);
  await process.prints(/"type":"delta".*words/);
  answer.release();

  const lines = (await process.ended()).stdout.trimEnd().split("\n");
  expect(JSON.parse(lines.pop() ?? "")).toMatchObject({ type: "result", result: "Streamed words" });
  const events = lines.map((line): Update => JSON.parse(line)).flatMap((it) => (it.type === "event" ? it.event : []));
  expect(events.map((event) => event.seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.at(-1)?.body).toMatchObject({ type: "status_changed", status: "completed" });
  expect(JSON.stringify(events.find((event) => event.body.type === "tool_finished"))).toContain("THE-END");
});

test("the command waits for background agents, and ends background shells", async ({ banyan, model }) => {
  const late = hold("Found it late.");
  const start = [agent("explorer", "Search slowly", BACKGROUND), bash("sleep 600", BACKGROUND)];
  model.on("Start both", start, "Started.", "It was found.");
  model.on("Search slowly", late);
  const process = banyan.spawn(["run", "Start both", "--allowedTools", "Bash"]);
  await Promise.all([model.request("Start both", 1), late.reached()]);
  late.release();
  const { code, stdout, stderr } = await process.ended();
  expect({ code, stdout }).toEqual({ code: 0, stdout: "It was found.\n" });
  expect(stderr).toContain("Started.");
  await banyan.noStrays();
});

test("it ends by listing the changes that await review", async ({ banyan, model, project }) => {
  model.always("Hand it off", agent("coder", "Add a note", BACKGROUND), "Handed off.");
  model.on("Add a note", write("note.txt", "one\n"), "Added.");
  const { stdout, stderr } = await banyan.run("Hand it off", ...JSON_OUTPUT);
  const [task] = JSON.parse(stdout).awaiting_review;
  expect(stderr).toContain(`Changes await review:\n  ${task}  coder: coder task (1 file, +1 -0)`);
  expect(project.has("note.txt")).toBe(false);
});

test("completions know the commands and flags", async ({ banyan }) => {
  const { code, stdout } = await banyan.cli(["completions", "bash"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/sessions[\s\S]*--permission-mode/);
});

test("a hook that blocks or breaks is reported", async ({ banyan, model }) => {
  const hook = (command: string) => [{ matcher: "Read", hooks: [{ type: "command", command }] }];
  const hooks = { PreToolUse: [...hook("echo off limits >&2; exit 2"), ...hook("echo crashed >&2; exit 1")] };
  banyan.home.write({ ".claude/settings.json": { hooks } });
  model.on("Read it", read("README.md"), "Blocked.");
  const { stderr } = await banyan.run("Read it");
  expect(stderr).toMatch(/PreToolUse hook .* blocked lead: .*off limits/);
  expect(stderr).toMatch(/PreToolUse hook .* failed for lead: .*crashed/);
});
