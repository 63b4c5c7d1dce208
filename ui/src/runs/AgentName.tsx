import type { RunSummary } from "../protocol";
import { nameOf } from "../state/runs";

/** The colours that a definition may name, as theme tokens. */
const TOKENS = new Map([
  ["red", "bad"],
  ["orange", "ask"],
  ["yellow", "ask"],
  ["green", "accent"],
  ["cyan", "cyan"],
  ["blue", "blue"],
  ["purple", "violet"],
  ["pink", "pink"],
]);

export function AgentName({ run }: { run: RunSummary }) {
  const token = TOKENS.get(run.color?.toLowerCase() ?? "") ?? (run.read_only ? "blue" : "violet");
  return (
    <b className="agent-name truncate" style={{ color: `var(--${token})` }}>
      {nameOf(run)}
    </b>
  );
}
