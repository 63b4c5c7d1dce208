import { useVirtualizer } from "@tanstack/react-virtual";
import { useMemo, useRef } from "react";
import type { FileDiff, Hunk } from "../protocol";
import { common } from "../text/strings";
import { Highlighted, languageOf } from "./Code";
import { FileLink } from "./FileLink";

/** Equal to --code-line. */
export const LINE_HEIGHT = 20;

export interface Line {
  /** A gap stands between two hunks. */
  kind: "same" | "added" | "removed" | "gap";
  /** In the old file for a removed line, and in the new one otherwise. */
  number?: number;
  text: string;
}

export function linesOf(hunk: Hunk): Line[] {
  let { old_start: before, new_start: after } = hunk;
  return hunk.lines.map((line) => {
    const text = line.slice(1);
    if (line[0] === "-") return { kind: "removed", number: before++, text };
    if (line[0] === "+") return { kind: "added", number: after++, text };
    before++;
    return { kind: "same", number: after++, text };
  });
}

export function CodeLine({ line, language, path }: { line: Line; language: string; path: string }) {
  return (
    <div className="code-line" data-kind={line.kind}>
      <span className="code-line-number">
        {line.kind === "same" || line.kind === "added" ? (
          <FileLink path={path} line={line.number} tabIndex={-1}>
            {line.number}
          </FileLink>
        ) : (
          line.number
        )}
      </span>
      <Highlighted code={line.text} language={language} />
    </div>
  );
}

/** Draws only the lines in view, so a diff may be of any length. */
export function DiffView({ diff, maxLines = 16 }: { diff: FileDiff; maxLines?: number }) {
  const scroller = useRef<HTMLElement>(null);
  const lines = useMemo(() => {
    const gap: Line = { kind: "gap", text: "" };
    return diff.hunks.flatMap((hunk) => [gap, ...linesOf(hunk)]).slice(1);
  }, [diff]);
  const height = Math.min(lines.length, maxLines) * LINE_HEIGHT;
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    initialRect: { width: 0, height },
    overscan: 12,
  });
  const visible = list.getVirtualItems();
  const language = languageOf(diff.path);
  return (
    <section
      ref={scroller}
      className="diff"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      aria-label={common.changesTo(diff.path)}
      style={{ maxHeight: maxLines * LINE_HEIGHT + 20 }}
    >
      <div style={{ height: list.getTotalSize(), paddingTop: visible[0]?.start }}>
        {visible.map(({ index }) => {
          const line = lines[index];
          return line && <CodeLine key={index} line={line} language={language} path={diff.path} />;
        })}
      </div>
    </section>
  );
}
