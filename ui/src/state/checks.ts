import type { Checks, RunSummary } from "../protocol";
import { Table, useEntry } from "./store";

/** Each run's checks as the engine last held them against the files. A summary can lag in saying that they are stale. */
export const heldChecks = new Table<Checks>(500);

export function checksOf(run: RunSummary): Checks | undefined {
  const [stored, held] = [run.review.checks ?? undefined, heldChecks.get(run.id)];
  return held?.at === stored?.at ? held : stored;
}

export function useChecks(run: RunSummary): Checks | undefined {
  useEntry(heldChecks, run.id);
  return checksOf(run);
}

export type Standing = "passed" | "warned" | "clashes" | "tampered" | "failed" | "not_run" | "sent_back" | "stale";

/** The one word for a result: the gravest that applies. */
export function standingOf({ is_stale, is_sent_back, verdict, runs, findings }: Checks): Standing {
  if (is_stale) return "stale";
  if (is_sent_back) return "sent_back";
  if (findings.some(({ tone }) => tone === "tampering")) return "tampered";
  if (findings.some(({ kind }) => kind === "fails_merged" || kind === "conflicts")) return "clashes";
  if (verdict === "passed") return findings.some(({ tone }) => tone === "warning") ? "warned" : "passed";
  return runs.some(({ outcome }) => outcome === "failed" || outcome === "timed_out") ? "failed" : "not_run";
}

export const isPass = (checks: Checks | undefined) =>
  checks !== undefined && ["passed", "warned"].includes(standingOf(checks));

/** The checks at the end of a task are a step of its own run. */
export const isBeingChecked = ({ activity }: RunSummary) => activity?.type === "tool" && activity.name === "Checks";
