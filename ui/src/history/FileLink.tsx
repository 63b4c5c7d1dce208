import { SquareArrowOutUpRight } from "lucide-react";
import { type ComponentProps, createElement, Fragment, memo } from "react";
import { project } from "../state/project";
import { attempt } from "../state/toasts";
import { historyCommand } from "./client";
import { splitMentions } from "./mentions";
import { t } from "./strings";

/** Text with more places than this stays plain, because drawing them would stall the window. */
const MAX_PIECES = 4000;

interface FileLinkProps extends ComponentProps<"a"> {
  path: string;
  line?: number;
}

/** Opens a file in the user's editor. Without children it is an icon. */
export function FileLink({ path, line, children, ...props }: FileLinkProps) {
  const label = t.openInEditor(line === undefined ? path : `${path}:${line}`);
  return (
    // biome-ignore lint/a11y/useValidAnchor: a button would not wrap or be copied with the text around it
    <a
      href="#editor"
      className="history-file"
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

/** Plain text in which each `path:line` is a link. */
export const Mentions = memo(({ text, isCode }: { text: string; isCode?: boolean }) => {
  const pieces = splitMentions(text, isCode).map((piece) =>
    typeof piece === "string" ? piece : createElement(FileLink, { path: piece.path, line: piece.line }, piece.text),
  );
  return pieces.length > MAX_PIECES ? text : createElement(Fragment, null, ...pieces);
});
