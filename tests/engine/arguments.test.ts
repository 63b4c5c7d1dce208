import { bash, call, expect, test } from "../support";

test("other programs' parameters are translated, or named as ignored", async ({ banyan, model, project }) => {
  project.commit({ "my docs/a.rst": "one\ntwo\nthree\nfour\n", "b.txt": "two\n" });
  model.on(
    "Begin",
    [
      bash("ls", { workdir: "my docs" }),
      bash("true; touch astray", { workdir: "missing" }),
      call("Bash", { command: ["echo", "a  $HOME"] }),
      call("Bash", { command: ["bash", "-lc", "echo a | tr a b"], workdir: project.root }),
      call("Grep", { pattern: "two", include: "*.rst" }),
      call("Read", { file_path: "my docs/a.rst", start_line: "2", end_line: 3 }),
      call("Read", { file_path: "b.txt", tail: 1 }),
      call("MultiEdit", { file_path: "b.txt", edits: [] }),
    ],
    "Done.",
  );
  await banyan.run("Begin", "--permission-mode", "bypassPermissions");
  expect((await model.request("Begin", 1)).results.map((result) => result.trim())).toEqual([
    "a.rst",
    expect.stringContaining("No such file"),
    "a  $HOME",
    "b",
    "my docs/a.rst",
    expect.stringMatching(/^2\ttwo\n3\tthree(?!\n4)/),
    expect.stringContaining("[Ignored: tail. Read takes file_path, offset"),
    "You have no tool named MultiEdit. Use Edit.",
  ]);
  expect(project.has("astray")).toBe(false);
});
