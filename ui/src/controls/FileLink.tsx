import { SquareArrowOutUpRight } from "lucide-react";
import { type ComponentProps, createElement, Fragment, memo } from "react";
import { historyCommand } from "../engine/client";
import type { FileDiff } from "../protocol";
import { project } from "../state/project";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { splitMentions } from "./mentions";

/** Text with more mentions than this stays plain, because drawing them would stall the window. */
const MAX_PIECES = 4000;

interface FileLinkProps extends ComponentProps<"a"> {
  path: string;
  line?: number;
}

/** Opens a file in the user's editor. Without children it is an icon. */
export function FileLink({ path, line, children, ...props }: FileLinkProps) {
  const label = common.openInEditor(line === undefined ? path : `${path}:${line}`);
  return (
    // biome-ignore lint/a11y/useValidAnchor: a button would not wrap or be copied with the text around it
    <a
      href="#editor"
      className="file-link"
      title={label}
      aria-label={children ? undefined : label}
      draggable={false}
      onAuxClick={(event) => event.preventDefault()}
      onClick={(event) => {
        event.preventDefault();
        event.stopPropagation();
        void attempt(historyCommand("OpenInEditor", { project: project.get()?.path ?? "", path, line: line ?? null }));
      }}
      {...props}
    >
      {children ?? <SquareArrowOutUpRight />}
    </a>
  );
}

/** Opens a file at its first change. */
export function DiffLink({ diff: { path, hunks } }: { diff: FileDiff }) {
  const [hunk] = hunks;
  return <FileLink path={path} line={hunk && hunk.new_start + hunk.lines.findIndex((line) => line[0] !== " ")} />;
}

/** Plain text in which each `path:line` is a link. */
export const Mentions = memo(({ text, isCode }: { text: string; isCode?: boolean }) => {
  const pieces = splitMentions(text, isCode).map((piece) =>
    typeof piece === "string" ? piece : createElement(FileLink, { path: piece.path, line: piece.line }, piece.text),
  );
  return pieces.length > MAX_PIECES ? text : createElement(Fragment, null, ...pieces);
});
