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

/** Takes the lines of undone steps out of `content`, newest first, except for those that `spared` has too. */
function without(steps: Diff[], content: Content, spared: Content): Content {
  const replace = (line: string, index: number) => (now: string, step: Diff) =>
    now === step.after?.[index] ? (step.before?.[index] ?? line) : now;
  return content?.map((line, index) =>
    index >= LENGTH || line === spared?.[index] ? line : steps.reduceRight(replace(line, index), line),
  );
}

type Mend<T> = (change: T, found: Content, merged: Content) => Content;

/** Merges the reverse of each change to one file, newest first. `mend` follows each of them. */
function unwind<T extends Diff>(now: Content, changes: T[], mend?: Mend<T>): Merged {
  return changes.reduceRight<Merged>(
    (later, change) => {
      const { content, clash } = merge(later.content, change.after, change.before);
      return { content: mend ? mend(change, later.content, content) : content, clash: clash || later.clash };
    },
    { content: now, clash: false },
  );
}

/** Whether a change stands once `reversed` are taken back. The oldest that had switched it leaves it as it found it. */
function standsWithout(switches: Change[], reversed: Change[]): boolean {
  const first = switches.findIndex((undo) => reversed.includes(undo));
  return (first < 0 ? switches.length : first) % 2 === 0;
}

/** The undos that have switched a change off, on, off and so on. */
function switchesOf(log: Change[], change: Change): Change[] {
  const switches: Change[] = [];
  for (const undo of log) {
    const stands = !undo.reverses.includes(change) && standsWithout(switches, undo.reverses);
    if (stands !== standsWithout(switches, [])) switches.push(undo);
  }
  return switches;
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

  readonly stands = (change: Change): boolean => standsWithout(switchesOf(this.log, change), []);

  /** The earlier steps in its file that stood when a change was made, and do not once later `reversed` are taken back. */
  private undoneSince(change: Change, reversed: Change[]): Change[] {
    const earlier = this.log.slice(0, this.log.indexOf(change));
    const later = reversed.filter((other) => !earlier.includes(other));
    const steps = earlier.filter((step) => step.path === change.path && isStep(step));
    const stood = steps.filter((step) => standsWithout(switchesOf(earlier, step), []));
    return stood.filter((step) => !standsWithout(switchesOf(this.log, step), later));
  }

  /** The undone edits whose lines could come back with the reverse of `changes`, or with that of each other. */
  private undoneEdits(changes: Change[], reversed: Change[]): Change[] {
    const found = new Set<Change>();
    const visit = (change: Change) => {
      for (const step of this.undoneSince(change, reversed).filter(isEdit)) {
        // An edit to a file whose creation is undone has no part in a file that has its name now.
        if (!found.has(step) && this.undoneSince(step, reversed).every(({ before }) => before)) visit(step);
      }
      found.add(change);
    };
    for (const change of changes) visit(change);
    return this.log.filter((step) => found.has(step));
  }

  /** The edits that an undo switched on. */
  private redoneBy(undo: Change): Change[] {
    return this.log.filter((it) => isStep(it) && isEdit(it) && switchesOf(this.log, it).indexOf(undo) % 2 === 1);
  }

  /** Takes back changes to one file, newest first. If they are `netted`, an undo and what it took back cancel out. */
  private reverseFile(now: Content, meant: Change[], netted: boolean): Merged & { reverses: Change[] } {
    const reverses: Change[] = [];
    let waits = false;
    for (const change of meant.toReversed()) {
      const cancelsOut = netted && change.reverses.length > 0 && change.reverses.every((it) => meant.includes(it));
      if (cancelsOut || !standsWithout(switchesOf(this.log, change), reverses)) continue;
      // A change waits while the step that created or deleted its file before it is undone.
      if (this.undoneSince(change, [change, ...reverses]).every(isEdit)) reverses.unshift(change);
      else waits = true;
    }
    // What is undone stays undone, and what was redone goes with its redo.
    const undone = this.undoneEdits(reverses, reverses).filter((step) => !reverses.includes(step));
    const first = reverses.findLast((change) => this.undoneSince(change, reverses).length > 0);
    let anew: Content;
    const { content, clash } = unwind(now, reverses, (change, found, merged) => {
      if (change === first) anew = found;
      const place = reverses.indexOf(change);
      const redone = change.before && isWritten(change) ? this.redoneBy(change) : [];
      const older = reverses[place - 1];
      const between = this.log.slice(older ? this.log.indexOf(older) : 0, this.log.indexOf(change));
      const below = undone.filter((step) => between.includes(step));
      return without(below, without(this.undoneEdits(redone, reverses.slice(place)), merged, change.before), anew);
    });
    // A clash on the way overwrites nothing if the file ends as it began.
    return { content, clash: waits || (clash && !same(content, now)), reverses };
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
      const [inTurn, net] = [this.reverseFile(now, meant, false), this.reverseFile(now, meant, true)];
      const { content, clash, reverses } = inTurn.clash && !net.clash ? net : inTurn;
      const taken = reverses.flatMap(({ parts }) => parts);
      const parts = [...new Set(taken.map(({ task }) => task))].map((task) => {
        const before = this.accepted(task, path);
        const own = taken.filter((part) => part.task === task);
        return { task, path, before, after: unwind(before, own).content };
      });
      // An accept that stands is not offered once its lines are written again.
      const written = added({ path, before: now, after: content });
      const stays = (it: Change) => !reverses.includes(it) && standsWithout(switchesOf(this.log, it), reverses);
      for (const accept of this.log.filter((it) => it.path === path && isStep(it) && stays(it))) {
        for (const part of accept.parts.filter((it) => added(it).some((line) => written.includes(line)))) {
          const base = parts.findLast(({ task }) => task === part.task) ?? { after: this.accepted(part.task, path) };
          parts.push({ ...part, before: base.after, after: merge(base.after, part.before, part.after).content });
        }
      }
      // Where later work has already left the file as the undo would, there is nothing to take back.
      const later = this.log.slice(this.log.findIndex((change) => reverses.includes(change)));
      const counts = reverses[0]?.reverses.length ? isWritten : isStep;
      const replaces = (other: Change) => other.path === path && counts(other) && !reverses.includes(other);
      const isReplaced = later.some((it) => replaces(it) && this.stands(it));
      const isMoot = (clash || isReplaced) && same(content, now);
      if (!isMoot && reverses.length > 0) plan.changes.push({ path, before: now, after: content, reverses, parts });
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
