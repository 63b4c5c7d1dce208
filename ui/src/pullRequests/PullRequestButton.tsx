import { useState } from "react";
import { Button } from "../controls/Button";
import type { RunSummary } from "../protocol";
import { awaitsReview } from "../state/runs";
import { PublishDialog } from "./PublishDialog";
import { isOpen } from "./state";
import { t } from "./strings";

export function PullRequestButton({ run, disabled }: { run: RunSummary; disabled: boolean }) {
  const [showsDialog, setShowsDialog] = useState(false);
  const known = run.review.pull_request;
  const isOnlyPushed = run.review.offer?.stage.type === "branched" && known?.pushed && !known.opened;
  return (
    <>
      {(awaitsReview(run) || isOnlyPushed) && (
        <Button aria-keyshortcuts="p" disabled={disabled} onClick={() => setShowsDialog(true)}>
          {isOpen(run) ? t.updateAction : t.action}
        </Button>
      )}
      {showsDialog && <PublishDialog run={run} onClose={() => setShowsDialog(false)} />}
    </>
  );
}
