import { beforeEach, expect, test, vi } from "vitest";
import type { AgentsCommand } from "../protocol";
import { drafts, editorId, findDraft, handOverEditor, newDraft } from "./drafts";
import { Edit, isDirty } from "./Edit";

// The real window cannot be made to type between a command and its answer, so the engine's end is scripted here.
const invoke = vi.hoisted(() => {
  vi.stubGlobal("localStorage", { getItem: () => null, setItem() {} });
  return vi.fn();
});
vi.mock("@tauri-apps/api/core", () => ({ invoke }));

let path: string;
let disk: string | null;
let edit: Edit;
/** What happens once, while the next command of that type is under way. */
let during: Partial<Record<AgentsCommand["type"], () => void>>;

/** Here a definition is only its prompt. */
function answer(command: AgentsCommand) {
  switch (command.type) {
    case "Source":
      return command.key === path ? disk : null;
    case "FindRenamed":
      return disk === null ? null : path;
    case "Revise": {
      const text = command.fields?.prompt.trim() ?? command.draft.text;
      if (text === "refused") throw new Error("It cannot be written.");
      return { text, fields: { prompt: text }, id: "a", problems: [] };
    }
    case "Merge":
      return { text: `${command.draft} + ${command.disk}`, conflicts: 0 };
    case "Save":
      if (command.draft.key !== null && (command.draft.key !== path || command.base !== disk))
        return { type: "changed_on_disk" };
      disk = command.draft.text;
      return { type: "saved", key: path };
  }
}

invoke.mockImplementation(async (_, { command: { command } }: { command: { command: AgentsCommand } }) => {
  const meanwhile = during[command.type];
  delete during[command.type];
  meanwhile?.();
  return answer(command);
});

async function open(item = "a.md") {
  edit = new Edit("project", item, "project");
  await edit.refresh();
  await edit.settled();
}

beforeEach(() => {
  path = "a.md";
  disk = "saved";
  during = {};
  drafts.set([]);
  return open();
});

test("an answer about older text never replaces what was typed since", async () => {
  during.Revise = () => edit.setText("one two");
  edit.setText("one");
  expect((await edit.settled()).text).toBe("one two");
});

test("the form keeps a space that the engine trims, and goes back when a value is refused", async () => {
  edit.setFields({ prompt: "one " });
  await edit.settled();
  expect(edit.state.get()).toMatchObject({ text: "one", fields: { prompt: "one " } });
  edit.setFields({ prompt: "refused" });
  await edit.settled();
  expect(edit.state.get()).toMatchObject({ fields: { prompt: "one " }, failure: "It cannot be written." });
});

test("unsaved text outlives the editor, until it is saved", async () => {
  edit.setText("mine");
  await open();
  expect(edit.state.get()).toMatchObject({ text: "mine", base: "saved" });
  await edit.save();
  expect([disk, findDraft("project", "a.md")]).toEqual(["mine", undefined]);
});

test("what is typed during a save is still unsaved after it", async () => {
  edit.setText("one");
  during.Save = () => edit.setText("one two");
  await edit.save();
  expect([disk, edit.state.get().text, isDirty(edit.state.get())]).toEqual(["one", "one two", true]);
});

test("a change on disk is followed while nothing is unsaved, and is otherwise never overwritten", async () => {
  disk = "theirs";
  await edit.refresh();
  expect(edit.state.get()).toMatchObject({ text: "theirs", disk: undefined });

  edit.setText("mine");
  disk = "theirs again";
  await edit.save();
  expect(disk).toBe("theirs again");
  expect(edit.state.get()).toMatchObject({ text: "mine", base: "theirs", disk: "theirs again" });
});

test("what is typed during a merge is merged too", async () => {
  edit.setText("one");
  disk = "theirs";
  await edit.refresh();
  during.Merge = () => edit.setText("one two");
  await edit.merge();
  expect(edit.state.get()).toMatchObject({ text: "one two + theirs", base: "theirs", disk: undefined });
});

test("what is typed during a new agent's first save is kept under its file", async () => {
  await open(newDraft("project", "one"));
  during.Save = () => edit.setText("one two");
  await edit.save();
  expect(drafts.get()).toMatchObject([{ item: "a.md", base: "one", text: "one two" }]);
});

test("a save takes in a field that the engine has yet to read, and writes nothing when nothing changed", async () => {
  expect(await edit.save()).toBeUndefined();
  edit.setFields({ prompt: "mine" });
  await edit.save();
  expect(disk).toBe("mine");
});

test("a save follows a file that was renamed on disk", async () => {
  edit.setText("mine");
  path = "b.md";
  expect(await edit.save()).toEqual({ type: "saved", key: "b.md" });
  expect([disk, drafts.get()]).toEqual(["mine", []]);
});

test("a file that was renamed and changed is offered as a merge", async () => {
  edit.setText("mine");
  [path, disk] = ["b.md", "theirs"];
  expect(await edit.save()).toEqual({ type: "changed_on_disk" });
  expect(edit.state.get()).toMatchObject({ key: "b.md", text: "mine", disk: "theirs" });
  expect(drafts.get()).toMatchObject([{ item: "b.md", text: "mine" }]);
});

test("following a renamed file never replaces other unsaved work on it", async () => {
  edit.setText("first");
  path = "b.md";
  await open("b.md");
  edit.setText("second");
  await open("a.md");
  expect(edit.state.get()).toMatchObject({ key: "a.md", disk: null });
  expect(drafts.get().map(({ text }) => text)).toEqual(["first", "second"]);
});

test("a renamed file keeps its editor, and a new file at its old path gets another", () => {
  const before = editorId("old.md");
  handOverEditor("old.md", "new.md");
  expect(editorId("new.md")).toBe(before);
  expect(editorId("old.md")).not.toBe(before);
});
