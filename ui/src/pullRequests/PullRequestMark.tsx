import type { RunSummary } from "../protocol";
import { openedOf } from "./state";
import { t } from "./strings";

const MARKS = { passed: ["✓", "good"], pending: ["●", "ask"], failed: ["✗", "bad"] };

/** Like "#412 ✓". */
export function PullRequestMark({ run }: { run: RunSummary }) {
  const opened = openedOf(run);
  if (!opened) return null;
  const { number, state, ci } = opened;
  return (
    <span className="meta">
      #{number}{" "}
      {state === "open" && ci ? (
        <span className={MARKS[ci][1]} role="img" aria-label={t.ci[ci]} title={t.ci[ci]}>
          {MARKS[ci][0]}
        </span>
      ) : (
        t.states[state]
      )}
    </span>
  );
}
