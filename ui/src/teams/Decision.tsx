import { Button } from "../controls/Button";
import { useBusy } from "../controls/useBusy";
import { sessionCommand } from "../engine/client";
import type { RunSummary } from "../protocol";
import { attempt } from "../state/toasts";
import { t } from "./strings";

/** Accept and Dismiss, for a dream whose suggestion is open. */
export function Decision({ run }: { run: RunSummary }) {
  const { busy, run: work } = useBusy();
  if (run.suggestion !== "open") return null;
  const decide = (command: "AcceptSuggestion" | "DismissSuggestion") => () =>
    work(() => attempt(sessionCommand(command, { run: run.id })));
  return (
    <>
      <Button disabled={busy} onClick={decide("DismissSuggestion")}>
        {t.dismiss}
      </Button>
      <Button variant="primary" disabled={busy} onClick={decide("AcceptSuggestion")}>
        {t.accept}
      </Button>
    </>
  );
}
