import type { ReactNode } from "react";
import { StatusSymbol, type SymbolKind } from "../controls/StatusSymbol";
import type { CheckOutcome, CheckRun, Finding, Tone } from "../protocol";
import { t } from "./strings";
import "./checks.css";

const OUTCOMES: Record<CheckOutcome, SymbolKind> = {
  passed: "done",
  failed: "failed",
  timed_out: "failed",
  not_run: "warning",
};
const TONES: Record<Tone, SymbolKind> = { good: "done", neutral: "none", warning: "warning", tampering: "failed" };

/** Made of spans, since an attempt's card is a button. */
export function Line({ kind, aside, children }: { kind: SymbolKind; aside?: ReactNode; children: ReactNode }) {
  return (
    <span className="checks-line">
      <StatusSymbol kind={kind} />
      <span className="grow verbatim">{children}</span>
      {aside}
    </span>
  );
}

interface Detail {
  /** A stale result keeps its words and loses its marks. */
  isStale: boolean;
  /** How many names to show. */
  most?: number;
  aside?: ReactNode;
}

function outcomeOf({ outcome, counts, exit_code, cause }: CheckRun): string {
  if (outcome === "not_run") return t.outcomes.not_run + (cause && t.colon + cause);
  // Counts without a failure would make a command that failed for another reason read as a pass.
  if (counts && (outcome === "passed" || (outcome === "failed" && counts.failed > 0))) return t.counts(counts);
  return outcome === "failed" && exit_code !== null
    ? `${t.outcomes.failed} (${t.exit(exit_code)})`
    : t.outcomes[outcome];
}

export function RunLine({ check, isStale, most, aside, after }: Detail & { check: CheckRun; after?: string }) {
  const shown = check.failing.slice(0, most);
  const hidden = Math.max(check.failing.length, check.counts?.failed ?? 0) - shown.length;
  return (
    <Line kind={isStale ? "none" : OUTCOMES[check.outcome]} aside={aside}>
      <code>{check.command}</code>
      {t.colon}
      {outcomeOf(check)}
      {after}
      {shown.length > 0 && <code className={`checks-names ${isStale ? "" : "bad"}`}>{shown.join("\n")}</code>}
      {shown.length > 0 && hidden > 0 && <span className="meta">{t.andMore(hidden)}</span>}
    </Line>
  );
}

export function FindingLine({ finding: { kind, tone, names }, isStale, most, aside }: Detail & { finding: Finding }) {
  const shown = names.slice(0, most);
  const text = shown.join(", ") + (shown.length < names.length ? ", …" : "");
  return (
    <Line kind={isStale ? "none" : TONES[tone]} aside={aside}>
      <span className={tone === "tampering" && !isStale ? "bad" : undefined}>{t.findings[kind]}</span>
      {shown.length > 0 && t.colon}
      {shown.length > 0 && (kind === "false_claim" ? <q>{text}</q> : <code>{text}</code>)}
    </Line>
  );
}
