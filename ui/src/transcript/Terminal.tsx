import { useMemo } from "react";
import { Mentions } from "../controls/FileLink";
import { LongText } from "../controls/LongText";
import { parseOutput } from "./escapes";

/** Laying out more would stall the window, so such output loses its colours. */
const MAX_PIECES = 4000;

export function Output({ text, className }: { text: string; className: string }) {
  const pieces = useMemo(() => parseOutput(text), [text]);
  if (pieces.length > MAX_PIECES || !pieces.some(({ colour, bold }) => colour || bold))
    return <LongText className={className} text={pieces.map((piece) => piece.text).join("")} />;
  return (
    <div className={`verbatim ${className}`}>
      {pieces.map(({ text, colour, bold }, index) => (
        <span key={index} style={{ color: colour && `var(--${colour})`, fontWeight: bold ? 600 : undefined }}>
          <Mentions text={text} />
        </span>
      ))}
    </div>
  );
}

export function Terminal({ command, output }: { command: string; output: string }) {
  return (
    <div className="terminal output mono">
      <div>
        <LongText className="terminal-command" text={command} />
        <Output className="dim" text={output} />
      </div>
    </div>
  );
}
