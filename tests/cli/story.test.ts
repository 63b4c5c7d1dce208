import type { OpenSession, SessionSummary } from "../../ui/src/protocol";
import { agent, bash, call, edit, expect, MODELS, read, test, WIRES } from "../support";

const BUGGY = "export const add = (a, b) => a - b; // PRIVATE-DETAIL\n";

test.for(WIRES)("explorer, plan, coder and reviewer fix a bug over %s", async (wire, { banyan, model, project }) => {
  project.commit({ "src/add.mjs": BUGGY, "CLAUDE.md": "Keep functions pure.\n" });
  const file = project.path("src/add.mjs");
  model.on(
    "Make add correct",
    { thinking: "Look first.", text: "I will find it.", calls: [agent("explorer", "Locate the addition")] },
    agent("plan", "Plan the repair"),
    agent("coder", "Carry out the repair"),
    agent("code-reviewer", "Judge the repair"),
    "add now adds.",
  );
  model.on("Locate the addition", call("Grep", { pattern: "const add" }), read(file), "It is in src/add.mjs.");
  model.on("Plan the repair", read(file), "Turn the minus into a plus.");
  model.on("Carry out the repair", read(file), edit(file, "a - b", "a + b"), "Changed the operator.");
  model.on("Judge the repair", bash("git diff"), "The change is right.");

  const terminal = banyan.terminal(["run", "--trust", "--model", MODELS[wire], "Make add correct"], {
    redirect: "> ../answer",
  });
  await terminal.shows(/coder wants to use Edit[\s\S]*\+export const add = \(a, b\) => a \+ b[\s\S]*> $/);
  expect(project.read("src/add.mjs")).toBe(BUGGY);
  terminal.type("y\n");

  expect((await terminal.ended()).code).toBe(0);
  expect(banyan.home.read("answer")).toBe("add now adds.\n");
  expect(project.read("src/add.mjs")).toBe(BUGGY.replace("a - b", "a + b"));
  expect(new Set(model.requests.map((request) => request.wire))).toEqual(new Set([wire]));

  const explorer = await model.request("Locate the addition", 1);
  expect(explorer.tools.toSorted()).toEqual(["Bash", "Glob", "Grep", "Read"]);
  expect(explorer.lastResult).toContain("src/add.mjs");
  expect(explorer.raw).toContain("Keep functions pure.");
  expect((await model.request("Judge the repair", 1)).lastResult).toContain("+export const add = (a, b) => a + b");
  const lead = await model.request("Make add correct", 4);
  expect(lead.results).toEqual(
    ["It is in src/add.mjs.", "into a plus.", "Changed the operator.", "is right."].map((text) =>
      expect.stringContaining(text),
    ),
  );
  // Only the coder's diff shows it. What the others read stays with them.
  expect(lead.results.map((result) => result.includes("PRIVATE-DETAIL"))).toEqual([false, false, true, false]);

  const [session] = await banyan.json<SessionSummary[]>("sessions", "list");
  const { runs } = await banyan.json<OpenSession>("sessions", "show", session?.id ?? "");
  expect(runs.map((run) => `${run.agent} ${run.status}`)).toEqual(
    ["lead", "explorer", "plan", "coder", "code-reviewer"].map((name) => `${name} completed`),
  );
});
