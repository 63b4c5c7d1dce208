import type { ReactNode } from "react";
import { useProject } from "../state/project";
import { relativePath } from "../text/format";

interface RowProps {
  chip: ReactNode;
  text: string;
  meaning: string;
  file: string;
  /** What can be done about it. */
  children: ReactNode;
}

/** One thing that a file says, and what it means. */
export function Row({ chip, text, meaning, file, children }: RowProps) {
  const { path } = useProject();
  return (
    <article className="permissions-row" aria-label={text}>
      <span className="row">{chip}</span>
      <span className="column">
        <code className="verbatim">{text}</code>
        <span className="field-hint verbatim">{meaning}</span>
      </span>
      <span className="meta truncate permissions-file" title={file}>
        <bdi>{relativePath(file, path)}</bdi>
      </span>
      {children}
    </article>
  );
}
