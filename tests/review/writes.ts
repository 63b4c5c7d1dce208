/** Random writes to the files of reference.ts: making them up, putting them into words, and having an agent make them. */

import { dirname } from "node:path";
import { bash, edit, expect, randomNumbers, read, type Step, write } from "../support";
import {
  added,
  changed,
  type Diff,
  HUNKS,
  isRename,
  LENGTH,
  linesOf,
  NAMES,
  nameOf,
  OPTIONAL,
  RENAMED,
  removed,
  type Tree,
} from "./reference";
import { textOf } from "./truth";

/** All that an order leaves to chance. The same seed gives the same choices. */
export class Chance {
  readonly below: (limit: number) => number;
  private tokens = 0;

  constructor(seed: string) {
    this.below = randomNumbers(seed);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] ?? expect.unreachable();
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  /** At least one of the items, in their order. */
  some<T>(items: T[]): T[] {
    const sure = this.pick(items);
    return items.filter((item) => item === sure || this.oneIn(2));
  }

  /** A write to one file, whose new lines have never been seen. */
  write(tree: Tree, path: string, writer: "user" | "edit" | "command"): Diff {
    const before = tree[path];
    if (before && path !== RENAMED && writer !== "edit" && this.oneIn(7)) return { path, before, after: undefined };
    const renames = path === RENAMED && writer === "command" && this.oneIn(2);
    let lines = HUNKS.flat();
    if (before) lines = renames && this.oneIn(2) ? [] : this.some(HUNKS).map((hunk) => this.pick(hunk));
    const token = `${writer}${++this.tokens}`;
    const after = Array.from({ length: LENGTH }, (_, index) => {
      if (!lines.includes(index)) return before?.[index] ?? `${index}:${path}`;
      return index === OPTIONAL && before?.[index] ? "" : `${index}:${token}`;
    });
    if (path === RENAMED) after.push(NAMES.find((name) => (name === nameOf(path, before)) !== renames) ?? path);
    return { path, before, after };
  }

  /** One or two calls, one after the other. A command may write two files. */
  steps(tree: Tree, paths: string[], writer: "edit" | "command"): Diff[][] {
    let now = tree;
    return Array.from({ length: 1 + this.below(2) }, () => {
      const touched = new Set([this.pick(paths), ...(writer === "command" ? [this.pick(paths)] : [])]);
      const diffs = [...touched].map((path) => this.write(now, path, writer));
      now = changed(now, diffs);
      return diffs;
    });
  }
}

function describeOne(diff: Diff): string {
  const { path, before, after } = diff;
  if (!after) return `${path} ${before ? "deleted" : "stays absent"}`;
  if (!before) return `${path} created (${after[0]})`;
  const name = isRename(diff) ? `${nameOf(path, before)} as ${nameOf(path, after)}` : nameOf(path, before);
  return `${name} [${removed(diff)}] to [${added(diff)}]`;
}

export const describe = (diffs: Diff[]) => diffs.map(describeOne).join(", ");

function commandsFor(diff: Diff): string[] {
  const { path, before, after } = diff;
  if (!after) return [`rm ${path}`];
  const name = nameOf(path, after);
  const makeFolder = `mkdir -p ${dirname(name)}`;
  if (!before) return [makeFolder, `printf '%s\\n' '${linesOf(after).join("' '")}' > ${name}`];
  const scripts = after.slice(0, LENGTH).flatMap((line, index) => {
    if (line === before[index]) return [];
    if (!before[index]) return `-e '/^${index - 1}:/a ${line}'`;
    return `-e '/^${index}:/${line ? `c ${line}` : "d"}'`;
  });
  return [
    ...(isRename(diff) ? [makeFolder, `mv ${nameOf(path, before)} ${name}`] : []),
    ...(scripts.length > 0 ? [`sed -i ${scripts.join(" ")} ${name}`] : []),
  ];
}

/** With a `gate`, it goes on until that file exists, and prints its name and a 2 once it has written. */
export function commandFor(diffs: Diff[], gate?: string, input = {}): Step {
  const wait = gate ? [`echo ${gate} $((1 + 1))`, `until [ -e ${gate} ]; do sleep 0.01; done`] : [];
  return bash([...diffs.flatMap(commandsFor), ...wait].join(" && "), input);
}

export function editsFor({ path, before, after }: Diff): Step[] {
  const name = nameOf(path, before);
  return before ? [read(name), edit(name, textOf(before), textOf(after))] : [write(name, textOf(after))];
}
