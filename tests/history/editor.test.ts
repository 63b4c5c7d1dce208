import { type Banyan, expect, test } from "../support";
import { installEditor } from "./steps";

async function opener(banyan: Banyan, editor = "") {
  banyan.settings({ editor });
  const client = await banyan.client();
  return (path: string, line: number | null) => client.history("OpenInEditor", { project: client.project, path, line });
}

test("an installed editor is found, and gets the line in its own way", async ({ banyan, project }) => {
  const started = installEditor(banyan, "code");
  project.write({ "src/routes/login.rs": "", "a/mod.rs": "", "b/mod.rs": "" });
  const open = await opener(banyan);
  await open("README.md", null);
  expect(await started()).toEqual(["--goto", `${project.path("README.md")}:1`]);
  await open("routes/login.rs", 31);
  expect(await started()).toEqual(["--goto", `${project.path("src/routes/login.rs")}:31`]);
  await expect(open("mod.rs", 1)).rejects.toThrow("Several files");
  await expect(open("gone.rs", 1)).rejects.toThrow("There is no file gone.rs");
});

test("a file's name is one argument, whatever is in it", async ({ banyan, project }) => {
  const started = installEditor(banyan, "my editor");
  const name = "--wait $(touch mark); 'a b' {line}.txt";
  project.write({ [name]: "" });
  const open = await opener(banyan, "'my editor' +{line} {file}");
  await open(name, 7);
  expect(await started()).toEqual(["+7", project.path(name)]);
});

test.for([
  ["sh -c 'vi {file}'", "word of its own"],
  ["code 'unclosed", "unclosed quote"],
  ["no-such-editor", "Cannot start the editor no-such-editor"],
])("the setting %s is refused with its cause", async ([editor, cause], { banyan }) => {
  const open = await opener(banyan, editor);
  await expect(open("README.md", 1)).rejects.toThrow(cause);
});
