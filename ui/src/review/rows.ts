import { type Line, linesOf } from "../controls/Diff";
import type { ChangedFile, Conflict, LineComment } from "../protocol";
import type { Layout } from "./state";

export type Row = { key: string; file: ChangedFile } & (
  | { type: "file"; conflict?: Conflict; folded: boolean }
  | { type: "conflict"; conflict: Conflict }
  | { type: "note" }
  | { type: "hunk"; index: number }
  /** One line, or the old and the new side. */
  | { type: "lines"; sides: (Line | undefined)[] }
  | { type: "comment"; comment: LineComment }
  | { type: "end" }
);

const SIGNS = { added: "+", removed: "-", same: " ", gap: " " };

export function commentAt(file: ChangedFile, line: Line): LineComment {
  return { path: file.diff.path, line: line.number ?? 0, quote: SIGNS[line.kind] + line.text, text: "" };
}

export const anchorOf = ({ path, line, quote }: LineComment) => `${quote[0] === "-" ? "-" : "+"}${line}:${path}`;

/** Puts each run of removed lines beside the added lines that follow it. */
export function pair(lines: Line[], oldStart: number): (Line | undefined)[][] {
  const pairs: (Line | undefined)[][] = [];
  let before = oldStart;
  let unmatched = 0;
  for (const line of lines) {
    if (line.kind === "added") {
      pairs[unmatched] = [pairs[unmatched]?.[0], line];
      unmatched++;
    } else if (line.kind === "removed") {
      pairs.push([line, undefined]);
      before++;
    } else {
      unmatched = pairs.push([{ ...line, number: before++ }, line]);
    }
  }
  return pairs;
}

interface Shown {
  layout: Layout;
  folded: ReadonlySet<string>;
  conflicts: readonly Conflict[];
  comments: readonly LineComment[];
}

export function rowsOf(files: readonly ChangedFile[], { layout, folded, conflicts, comments }: Shown): Row[] {
  const rows: Row[] = [];
  const conflictOf = new Map(conflicts.map((conflict) => [conflict.path, conflict]));
  for (const file of files) {
    const { path, hunks } = file.diff;
    const conflict = conflictOf.get(path);
    const unplaced = new Map(comments.filter((it) => it.path === path).map((it) => [anchorOf(it), it]));
    const addComment = (anchor: string) => {
      const comment = unplaced.get(anchor);
      if (comment) rows.push({ type: "comment", key: anchor, file, comment });
      unplaced.delete(anchor);
    };
    rows.push({ type: "file", key: `file:${path}`, file, conflict, folded: folded.has(path) });
    if (folded.has(path)) continue;
    if (conflict) rows.push({ type: "conflict", key: `conflict:${path}`, file, conflict });
    if (hunks.length === 0) rows.push({ type: "note", key: `note:${path}`, file });
    for (const [index, hunk] of hunks.entries()) {
      if (hunks.length > 1) rows.push({ type: "hunk", key: `hunk${index}:${path}`, file, index });
      const lines = linesOf(hunk);
      const isSplit = layout === "split" && file.kind.type !== "added" && file.kind.type !== "deleted";
      for (const [at, sides] of (isSplit ? pair(lines, hunk.old_start) : lines.map((line) => [line])).entries()) {
        rows.push({ type: "lines", key: `${layout}${index}.${at}:${path}`, file, sides });
        if (unplaced.size === 0) continue;
        for (const [side, line] of sides.entries()) {
          if (line && takesComments(sides, side)) addComment(anchorOf(commentAt(file, line)));
        }
      }
    }
    // A comment whose line has left the diff would still be sent, so it stays in sight.
    for (const anchor of [...unplaced.keys()]) addComment(anchor);
    rows.push({ type: "end", key: `end:${path}`, file });
  }
  return rows;
}

/** An unchanged line is addressed by its number in the new file. */
export function takesComments(sides: (Line | undefined)[], side: number): boolean {
  return side === sides.length - 1 || sides[side]?.kind === "removed";
}
