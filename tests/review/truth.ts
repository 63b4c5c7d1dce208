/** Holds the files, git and all that Banyan says about them against the reference model. */

import { readdirSync } from "node:fs";
import { relative } from "node:path";
import type { ChangedFile, RunSummary } from "../../ui/src/protocol";
import { type Client, expect, type Project } from "../support";
import {
  added,
  type Content,
  type Diff,
  isRename,
  linesOf,
  nameOf,
  PATHS,
  pathOf,
  pathsOf,
  type Reference,
  type Run,
  removed,
  same,
  type Tree,
} from "./reference";

const FIXED = [".gitignore", "README.md"];

export const textOf = (content: Content) => `${linesOf(content).join("\n")}\n`;

export function textsOf(tree: Tree): Record<string, string> {
  const present = Object.entries(tree).filter(([, content]) => content);
  return Object.fromEntries(present.map(([path, content]) => [nameOf(path, content), textOf(content)]));
}

function readAll(paths: string[], read: (path: string) => string): Record<string, string> {
  return Object.fromEntries(paths.filter((path) => !FIXED.includes(path)).map((path) => [path, read(path)]));
}

/** Every file of the project, so that a stray one shows too. */
export function filesIn(project: Project): Record<string, string> {
  const paths = readdirSync(project.root, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(project.root, `${entry.parentPath}/${entry.name}`))
    .filter((path) => !path.startsWith(".git/"));
  return readAll(paths, (path) => project.read(path));
}

export function committed(project: Project, tree = "HEAD"): Record<string, string> {
  const paths = project.git("ls-tree", "-r", "--name-only", tree).trim().split("\n");
  return readAll(paths, (path) => project.git("show", `${tree}:${path}`));
}

export function expectGit(project: Project, { head }: Reference): void {
  expect(committed(project), "HEAD").toEqual(textsOf(head));
  expect(project.git("diff", "--cached"), "the index").toBe("");
}

function shown({ diff, kind }: ChangedFile) {
  const lines = diff.hunks.flatMap((hunk) => hunk.lines);
  const marked = (sign: string) => lines.filter((line) => line.startsWith(sign)).map((line) => line.slice(1));
  return { name: diff.path, renamed: kind.type === "renamed", added: marked("+"), removed: marked("-") };
}

export function expectDiffs(files: ChangedFile[], diffs: Diff[], what: string): void {
  const expected = diffs.map((diff) => ({
    name: nameOf(diff.path, diff.after),
    renamed: isRename(diff),
    added: added(diff),
    removed: removed(diff),
  }));
  // The model knows no folders.
  const actual = files
    .filter(({ form }) => form.type !== "folder")
    .map(shown)
    .toSorted((one, other) => (pathOf(one.name) < pathOf(other.name) ? -1 : 1));
  expect(actual, what).toEqual(expected);
}

/** Those of the diffs that added a line which the files hold now. */
function onDisk({ disk }: Reference, diffs: Diff[]): Diff[] {
  // The lines that nobody writes are the same in every version of a file, and end in its name.
  const isWritten = (line: string) => !PATHS.some((path) => line.endsWith(path));
  return diffs.filter((diff) => added(diff).some((line) => isWritten(line) && disk[diff.path]?.includes(line)));
}

/** The Changes tab shows what undo would take out, unless it marks the file as changed again. */
async function expectChanges(client: Client, reference: Reference, run: Run): Promise<void> {
  const { files, overtaken, gaps } = await client.review("Changes", { run: run.id, subtree: false });
  const standing = reference.standing(run);
  const { changes, conflicts } = reference.reverse(standing);
  const held = changes
    .filter(({ path, before, after }) => !conflicts.includes(path) && !same(before, after))
    // If the run's last step left the file, then someone else has deleted it.
    .filter(({ before, reverses }) => before || !reverses.at(-1)?.after)
    .map(({ path, before, after }) => ({ path, before: after, after: before }));
  const unmarked = files.filter(({ diff }) => !overtaken.includes(diff.path));
  expectDiffs(unmarked, held, `the changes of ${run.name}`);
  expect(conflicts, `what was changed again after ${run.name}`).toEqual(expect.arrayContaining(overtaken.map(pathOf)));
  const present = onDisk(reference, standing);
  const listed = pathsOf(files.map(({ diff }) => diff));
  expect(listed, `the files that hold lines of ${run.name}`).toEqual(expect.arrayContaining(pathsOf(present)));
  expect(gaps, `the gaps of ${run.name}`).toEqual([]);
}

async function expectOffer(client: Client, reference: Reference, task: Run, { review }: RunSummary): Promise<void> {
  const [rest, stage] = [reference.rest(task), reference.stage(task)];
  expect(review.offer?.stage.type ?? "unchanged", `the stage of ${task.name}`).toBe(stage);
  if (rest.length === 0) return;
  expect(review.offer, `the offer of ${task.name}`).toMatchObject({
    files: rest.length,
    added: rest.flatMap(added).length,
    removed: rest.flatMap(removed).length,
    partly_accepted: reference.isPartlyAccepted(task),
  });
  const { files, conflicts } = await client.review("Result", { run: task.id });
  expectDiffs(files, rest, `the review of ${task.name}`);
  if (stage !== "awaiting") return;
  expect(pathsOf(conflicts), `the conflicts of ${task.name}`).toEqual(reference.accept(task, rest).conflicts);
}

/** "Undone" means that none of a run's changes stands, and "partly undone" that some do and some do not. */
function expectUndoneLabel(reference: Reference, run: Run, { review, parent }: RunSummary): void {
  if (review.undone === null) return;
  const family = parent ? [run] : reference.runs;
  const all = family.flatMap(({ steps }) => steps.flat());
  expect(all.every(reference.stands), `${run.name} is called undone, but all of it stands`).toBe(false);
  if (review.partly_undone) {
    expect(reference.standing(...family), `what is left of the partly undone ${run.name}`).not.toEqual([]);
    return;
  }
  // A change that later work has replaced stands, though the files hold nothing of it.
  const left = reference.reverse(reference.standing(run)).changes.filter(({ before, after }) => !same(before, after));
  const held = [...left, ...onDisk(reference, run.steps.flat())];
  expect(pathsOf(held), `what is left of the undone ${run.name}`).toEqual([]);
}

export async function expectLabels(client: Client, session: string, reference: Reference): Promise<void> {
  const { runs } = await client.open(session);
  const points = await client.review("RewindPoints", { session });
  const texts = (messages: { text: string }[]) => messages.map(({ text }) => text);
  expect(texts(points), "the conversation").toEqual(texts(reference.messages));
  const checks = reference.runs.map(async (run) => {
    const summary = runs.find(({ id }) => id === run.id) ?? expect.unreachable(`${run.name} is gone`);
    expectUndoneLabel(reference, run, summary);
    await expectChanges(client, reference, run);
    if (run.work) await expectOffer(client, reference, run, summary);
  });
  for (const check of await Promise.allSettled(checks)) if (check.status === "rejected") throw check.reason;
}
