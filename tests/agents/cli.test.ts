import type { Problem } from "../../ui/src/protocol";
import { expect, test } from "../support";

test("the list gives the winners, with tools and model as written", async ({ banyan, project }) => {
  const description = `Reviews: ${"payments, ".repeat(60)}and more`;
  project.defineAgent("coder", { description, tools: "Read, Task", model: "Opus" });
  banyan.home.defineAgent("coder").defineAgent("notes");
  project.write({ ".claude/agents/broken.md": "---\nname: broken\n" });

  const { stdout, stderr, code } = await banyan.cli(["agents", "list", "--json"]);
  const agents: { id: string; scope: string }[] = JSON.parse(stdout);
  const path = project.path(".claude/agents/coder.md");
  expect(agents[0]).toEqual({
    id: "coder",
    description,
    tools: ["Read", "Task"],
    model: "Opus",
    scope: "project",
    path,
    problems: [],
  });
  expect(agents[1]).toMatchObject({ id: "notes", tools: null, model: null, scope: "user" });
  expect(agents.filter(({ scope }) => scope === "built-in")).toHaveLength(6);
  expect([code, agents.length]).toEqual([0, 8]);
  expect(stderr).toContain(".claude/agents/broken.md:1: error");
  expect((await banyan.cli(["agents", "list"])).stdout).toMatch(/^notes +user +inherit +Use for the work/m);
});

test("show prints a definition by any of its names, and names the known ones otherwise", async ({ banyan }) => {
  expect((await banyan.cli(["agents", "show", "Explore"])).stdout).toContain("name: explorer");
  expect(await banyan.json("agents", "show", "plan")).toMatchObject({
    id: "plan",
    path: null,
    prompt: expect.stringContaining("You design"),
  });
  expect(await banyan.cli(["agents", "show", "nobody"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("explorer, plan"),
  });
});

test("check gives each problem a file, a line and a fix, and fails only on errors", async ({ banyan, project }) => {
  project.defineAgent("vague", { description: "A helpful agent", model: "mystery" });
  const lenient = await banyan.cli(["agents", "check"]);
  expect(lenient.code).toBe(0);
  expect(lenient.stdout).toMatch(
    /vague\.md:3: warning: .*too vague.*\n.*vague\.md:4: warning: Unknown model `mystery`/,
  );

  project.defineAgent("typos", { tools: "Read, Gerp", skills: "absent" }).defineAgent("twin", { name: "vague" });
  const strict = await banyan.cli(["agents", "check"]);
  expect(strict.code).toBe(1);
  expect(strict.stdout).toContain(".claude/agents/typos.md:4: error: Unknown tool `Gerp`. Fix: Write `Grep`.");
  expect(strict.stdout).toContain("Checked 3 files: 4 errors,");
  const problems: Problem[] = JSON.parse((await banyan.cli(["agents", "check", "--json"])).stdout);
  expect(problems.filter(({ message }) => message.includes("also named"))).toHaveLength(2);
});
