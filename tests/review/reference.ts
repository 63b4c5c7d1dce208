/**
 * What docs/review.md promises, as a plain model that knows nothing of Banyan's code. Every version of a file has the
 * same places for lines, and every write puts a new token there, so a merge only has to compare place by place.
 */

/** A file's lines, or nothing if it is absent. A file that gets renamed has its name in one more place, at the end. */
export type Content = string[] | undefined;
export type Tree = Record<string, Content>;

/** Agents move this file between two names, and nobody deletes it. A `path` is always the first. */
export const RENAMED = "old.txt";
export const NAMES = [RENAMED, "lib/moved.txt"];
export const TRACKED = ["a.txt", "src/b.txt", "new/c.txt", RENAMED];
export const IGNORED = [".env", "local.cfg"];
export const PATHS = [...TRACKED, ...IGNORED].toSorted();
/** The lines that get written. Those of a group are neighbours, and the groups are far enough apart to be two hunks. */
export const HUNKS = [
  [0, 1, 2, 4],
  [12, 13],
];
export const LENGTH = 14;
/** This line is also deleted and inserted, which moves those below it. While it is missing, it is "". */
export const OPTIONAL = 4;

export interface Diff {
  path: string;
  before: Content;
  after: Content;
}

/** What a step, an accept, an undo or a rewind did to one of the user's files. */
export interface Change extends Diff {
  /** The earlier changes that it took back. */
  reverses: Change[];
  /** What it did to how much of a task is accepted: the same file, as the task's review sees it. */
  parts: (Diff & { task: Run })[];
  /** It was being written when Banyan was killed, so undo may ask first. */
  doubtful?: boolean;
}

export interface Run {
  id: string;
  name: string;
  /** Its calls or accepts that changed the user's files. */
  steps: Change[][];
  /** What it did in its copy, if it had one. */
  work?: Diff[];
  discarded?: boolean;
}

/** What an action would do. It does nothing until it is given to `Reference.apply`. */
export interface Plan {
  changes: Change[];
  conflicts: string[];
}

interface Merged {
  content: Content;
  clash: boolean;
}

export const same = (one: Content, other: Content) => one?.join() === other?.join();
export const linesOf = (content: Content = []) => content.slice(0, LENGTH).filter(Boolean);
export const nameOf = (path: string, content: Content) => content?.[LENGTH] ?? path;
export const pathOf = (name: string) => (NAMES.includes(name) ? RENAMED : name);
export const pathsOf = (diffs: { path: string }[]) => [...new Set(diffs.map(({ path }) => pathOf(path)))].toSorted();
export const added = ({ before, after }: Diff) => linesOf(after).filter((line) => !before?.includes(line));
export const removed = ({ before, after }: Diff) => linesOf(before).filter((line) => !after?.includes(line));
export const isRename = ({ path, before, after }: Diff) => nameOf(path, before) !== nameOf(path, after);
export const namesOf = ({ path, before, after }: Diff) => [...new Set([nameOf(path, before), nameOf(path, after)])];
const isWritten = ({ before, after }: Diff) => !same(before, after);
const isStep = (change: Change) => change.reverses.length === 0 && isWritten(change);
const isEdit = ({ before, after }: Diff) => Boolean(before && after);

export function differences(before: Tree, after: Tree): Diff[] {
  return PATHS.map((path) => ({ path, before: before[path], after: after[path] })).filter(isWritten);
}

/** Makes the change from `before` to `after` in `now`. Where the two clash, the change wins. */
export function merge(now: Content, before: Content, after: Content): Merged {
  if (same(before, after)) return { content: now, clash: false };
  if (!now || !before || !after) return { content: after, clash: !same(now, before) && !same(now, after) };
  const isChanged = (index: number) => before[index] !== after[index];
  return {
    content: now.map((line, index) => (isChanged(index) ? (after[index] ?? line) : line)),
    clash: now.some((line, index) => isChanged(index) && line !== before[index] && line !== after[index]),
  };
}

/** Takes out the lines of an undone step that `content` has and `now` has not. */
function without(step: Diff, content: Content, now: Content): Content {
  const isBack = (line: string, index: number) =>
    index < LENGTH && line === step.after?.[index] && line !== now?.[index];
  return content?.map((line, index) => (isBack(line, index) ? (step.before?.[index] ?? line) : line));
}

/** Merges the reverse of each change to one file, newest first. Those that are `undone` are only kept from returning. */
function unwind(now: Content, changes: Diff[], undone: Diff[] = []): Merged {
  return changes.reduceRight<Merged>(
    (later, change) => {
      if (undone.includes(change)) return { content: without(change, later.content, now), clash: later.clash };
      const { content, clash } = merge(later.content, change.after, change.before);
      return { content, clash: clash || later.clash };
    },
    { content: now, clash: false },
  );
}

/** A change and its undo amount to nothing, so later work is in the way of neither. */
function withoutPairs(changes: Change[]): Change[] {
  const undo = changes.findLast(({ reverses }) => reverses[0] && reverses.every((one) => changes.includes(one)));
  return undo ? withoutPairs(changes.filter((one) => one !== undo && !undo.reverses.includes(one))) : changes;
}

/** A diff as its hunks. A new, deleted or renamed file is one. */
export function hunksOf(diff: Diff): Diff[] {
  const { path, before, after } = diff;
  if (!before || !after || isRename(diff)) return [diff];
  const only = (lines: number[]) =>
    before.map((line, index) => (lines.includes(index) ? (after[index] ?? line) : line));
  return HUNKS.map((lines) => ({ path, before, after: only(lines) })).filter((hunk) => !same(before, hunk.after));
}

/** Merges each diff into its own file of a tree. */
function mergeAll(tree: Tree, diffs: Diff[]): { merged: Tree; conflicts: string[] } {
  const results = diffs.map(({ path, before, after }) => ({ path, ...merge(tree[path], before, after) }));
  return {
    merged: { ...tree, ...Object.fromEntries(results.map(({ path, content }) => [path, content])) },
    conflicts: pathsOf(results.filter(({ clash }) => clash)),
  };
}

export function changed(tree: Tree, diffs: Diff[]): Tree {
  return { ...tree, ...Object.fromEntries(diffs.map(({ path, after }) => [path, after])) };
}

export class Reference {
  disk: Tree = {};
  /** The tree of git's HEAD. The index always equals it. */
  head: Tree = {};
  readonly runs: Run[] = [];
  /** Everything that Banyan did to the user's files, oldest first. The user's own saves are not in it. */
  readonly log: Change[] = [];
  /** The user's messages that no rewind has cut, each with the length that the log had then. */
  messages: { text: string; since: number }[] = [];

  apply(changes: Change[]): void {
    this.log.push(...changes);
    this.disk = changed(this.disk, changes);
  }

  /** A change stands unless one that stands took it back. */
  readonly stands = (change: Change): boolean => this.standsAmong(this.log, change);

  private standsAmong(log: Change[], change: Change): boolean {
    return !log.some((later) => later.reverses.includes(change) && this.standsAmong(log, later));
  }

  /** The earlier steps in its file that stood when a change was made, and that others than `targets` have undone since. */
  private undoneSince(change: Change, targets: Change[]): Change[] {
    const earlier = this.log.slice(0, this.log.indexOf(change));
    const rest = this.log.filter((other) => earlier.includes(other) || !targets.includes(other));
    const steps = earlier.filter((step) => step.path === change.path && isStep(step));
    return steps.filter((step) => this.standsAmong(earlier, step) && !this.standsAmong(rest, step));
  }

  /** The undone edits whose lines could come back with the reverse of `changes`, or with that of each other. */
  private undoneEdits(changes: Change[], targets: Change[]): Change[] {
    const found = new Set(changes);
    for (const change of found) for (const step of this.undoneSince(change, targets).filter(isEdit)) found.add(step);
    return this.log.filter((step) => found.has(step) && !changes.includes(step));
  }

  standing(...runs: Run[]): Change[] {
    return this.log.filter((change) => runs.some((run) => run.steps.flat().includes(change))).filter(this.stands);
  }

  /** A file as a task's copy began with it, plus what is accepted of it. */
  private accepted(task: Run, path: string): Content {
    const parts = this.log.flatMap(({ parts }) => parts).filter((part) => part.task === task && part.path === path);
    const latest = parts.at(-1);
    return latest ? latest.after : task.work?.find((diff) => diff.path === path)?.before;
  }

  /** What a task has that is not accepted. */
  rest(task: Run): Diff[] {
    return (task.work ?? []).map((diff) => ({ ...diff, before: this.accepted(task, diff.path) })).filter(isWritten);
  }

  isPartlyAccepted(task: Run): boolean {
    return (task.work ?? []).some(({ path, before }) => !same(before, this.accepted(task, path)));
  }

  /** Merges parts of a task's rest into the files. */
  accept(task: Run, parts: Diff[]): Plan {
    const { merged, conflicts } = mergeAll(this.disk, parts);
    const changes = parts.map((part) => {
      const { path } = part;
      return { path, before: this.disk[path], after: merged[path], reverses: [], parts: [{ ...part, task }] };
    });
    return { changes, conflicts };
  }

  stage(task: Run): "unchanged" | "accepted" | "discarded" | "awaiting" {
    if (task.work?.length === 0) return "unchanged";
    if (this.rest(task).length === 0) return "accepted";
    return task.discarded ? "discarded" : "awaiting";
  }

  /** Takes changes back. Undo, redo and rewind differ only in `changes`. */
  reverse(changes: Change[]): Plan {
    const plan: Plan = { changes: [], conflicts: [] };
    for (const path of pathsOf(changes)) {
      const now = this.disk[path];
      const meant = changes.filter((change) => change.path === path);
      // A change waits while the step that created or deleted its file before it is undone.
      const reverses = meant.filter((change) => this.undoneSince(change, changes).every(isEdit));
      // What is undone stays undone.
      const undone = this.undoneEdits(reverses, changes);
      const unwindBut = (skipped: Change[]) => {
        const out = [...undone, ...skipped.filter((it) => isStep(it) && isEdit(it))];
        const all = this.log.filter((it) => out.includes(it) || (reverses.includes(it) && !skipped.includes(it)));
        const { content, clash } = unwind(now, all, out);
        // A clash on the way overwrites nothing if the file ends as it began.
        return { content, clash: clash && !same(content, now) };
      };
      const [inTurn, net] = [unwindBut([]), unwindBut(reverses.filter((it) => !withoutPairs(reverses).includes(it)))];
      const unwound = inTurn.clash && !net.clash ? net : inTurn;
      const { content } = unwound;
      const clash = reverses.length < meant.length || unwound.clash;
      const taken = reverses.flatMap(({ parts }) => parts);
      const parts = [...new Set(taken.map(({ task }) => task))].map((task) => {
        const before = this.accepted(task, path);
        const own = taken.filter((part) => part.task === task);
        return { task, path, before, after: unwind(before, own).content };
      });
      // Where later work has already left the file as the undo would, there is nothing to take back.
      const later = this.log.slice(this.log.findIndex((change) => reverses.includes(change)));
      const replaces = (other: Change) => other.path === path && isStep(other) && !reverses.includes(other);
      const isReplaced = later.some((it) => replaces(it) && this.stands(it));
      const isMoot = (clash || isReplaced) && same(content, now);
      if (!isMoot) plan.changes.push({ path, before: now, after: content, reverses, parts });
      if (clash) plan.conflicts.push(path);
    }
    return plan;
  }

  /** What a commit of `parts` does to HEAD. Nothing if it is refused: it builds on uncommitted work, or is empty. */
  commit(parts: Diff[]): Diff[] | undefined {
    const tracked = parts.filter(({ path }) => TRACKED.includes(path));
    // A deletion builds on none of the file's lines.
    const based = tracked.map((part) => (part.after ? part : { ...part, before: this.head[part.path] ?? part.before }));
    const { merged, conflicts } = mergeAll(this.head, based);
    const diffs = differences(this.head, merged);
    // A change to a file that HEAD has under another name builds on that rename.
    const needsRename = ({ path, before, after }: Diff) =>
      isRename({ path, before, after: this.head[path] }) &&
      !(isRename({ path, before, after }) && same(after, this.head[path]));
    return conflicts.length === 0 && !tracked.some(needsRename) && diffs.length > 0 ? diffs : undefined;
  }
}
