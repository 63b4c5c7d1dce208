import { LongText } from "../controls/LongText";

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal escapes are what it matches
const ESCAPES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))/g;

/** Output as a terminal would leave it: without escapes, and with only the last state of a redrawn line. */
export function settle(output: string): string {
  const lines = output.replace(ESCAPES, "").trimEnd().split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

export function Terminal({ command, output }: { command: string; output: string }) {
  return (
    <div className="terminal output mono">
      <div>
        <LongText className="terminal-command" text={command} />
        <LongText className="dim" text={settle(output)} />
      </div>
    </div>
  );
}
