import { call, edit, expect, read, test } from "../support";
import type { Input } from "../support/model/script";

const change = (input: Input) => call("NotebookEdit", { notebook_path: "a.ipynb", ...input });
const note = (line: string) => ({ cell_type: "markdown", metadata: { size: "BIG" }, source: [line] });
const saved = (...lines: string[]) =>
  `${JSON.stringify({ cells: lines.map(note), metadata: { scale: "BIG" }, nbformat: 4, nbformat_minor: 4 }, null, 1)}\n`
    .replaceAll('"BIG"', "123456789012345678901234")
    .replaceAll("\n", "\r\n");

test("numbered cells must be read again once they move, and all else stays as it is", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ "a.ipynb": saved("zero", "one", "two", "three") });
  model.on(
    "Begin",
    read("a.ipynb"),
    [change({ cell_id: "cell-1", edit_mode: "delete" }), change({ cell_id: "cell-2", new_source: "TWO" })],
    [read("a.ipynb"), change({ cell_id: "cell-1", new_source: "TWO" }), edit("a.ipynb", "three", 'a "quote"')],
    "Done.",
  );
  await banyan.run("Begin", "--permission-mode", "acceptEdits");
  expect((await model.request("Begin", 2)).lastResult).toContain("Read it again");
  expect((await model.request("Begin", 3)).lastResult).toContain("invalid as JSON. Use NotebookEdit");
  expect(project.read("a.ipynb")).toBe(saved("zero", "TWO", "three"));
});
