import { lexer, marked } from "marked";
import type { Event, OpenSession } from "../../ui/src/protocol";
import { agent, edit, expect, MODELS, read, test } from "../support";

test("an export holds the whole tree, and no text can break out of its place", async ({ banyan, model, project }) => {
  const long = "word ".repeat(20_000);
  project.commit({ "notes.md": "```\n# Not a heading\nold\n" });
  const file = project.path("notes.md");
  model.on("Tidy <b>up</b>", agent("coder", "Mend the notes", { description: "mend\n# it" }), "```\n## Open fence");
  model.on("Mend the notes", read(file), edit(file, "old", "new"), `${long}the end`);
  const client = await banyan.client();
  const { id } = await client.complete("Tidy <b>up</b>", { mode: "acceptEdits" });

  const { stdout: markdown } = await banyan.cli(["sessions", "export", id]);
  const blocks = lexer(markdown);
  expect(blocks.flatMap((block) => (block.type === "heading" ? block.raw.trim() : []))).toEqual([
    "# Tidy \\<b\\>up\\</b\\>",
    "## 1 lead",
    "## 1.1 coder: mend \\# it",
  ]);
  expect(blocks.find((block) => block.type === "code" && block.lang === "diff")?.raw).toContain("\n-old\n+new\n");
  expect(marked(markdown)).not.toContain("<b>");
  expect(markdown).toContain("**Tool: Agent** · see 1.1 coder");
  expect(markdown).toContain(`> ${long}the end`);

  expect((await banyan.cli(["sessions", "export", id, "--format", "json", "-o", "out.json"])).stdout).toBe("");
  const exported: OpenSession & { events: Event[] } = JSON.parse(project.read("out.json"));
  expect(exported.runs.map((run) => [run.agent, run.parent])).toEqual([
    ["lead", null],
    ["coder", exported.session.lead],
  ]);
  expect(exported.events.map(({ seq }) => seq)).toEqual(exported.events.map((_, index) => index + 1));
  expect(exported.events.some(({ clipped }) => clipped)).toBe(false);
  expect(project.read("out.json")).not.toContain("dummy-anthropic-key");
});

test("an export names an unknown cost, a missing session and a file it cannot write", async ({ banyan, model }) => {
  model.on("Say hello", "Hello.");
  const client = await banyan.client();
  const { id } = await client.complete("Say hello", { model: MODELS.chat });
  const markdown = await client.history("Export", { session: id, format: "markdown" });
  expect(markdown).toContain("cost unknown");
  expect(markdown).not.toContain("$0");

  const refusal = (text: string) => ({ code: 1, stdout: "", stderr: expect.stringContaining(text) });
  expect(await banyan.cli(["sessions", "export", "nonesuch"])).toEqual(refusal("no session nonesuch"));
  expect(await banyan.cli(["sessions", "export", id, "-o", "README.md/x"])).toEqual(
    refusal("Cannot write README.md/x"),
  );
});
