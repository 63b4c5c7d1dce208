import { messageOf, pullRequestsCommand } from "../engine/client";
import type { PullRequestStatus, RunId, RunSummary } from "../protocol";
import { Table } from "../state/store";

const MAX_KEPT = 50;

/** The host's last answer, and why there has been none since. */
export const statuses = new Table<{ status?: PullRequestStatus; error?: string }>(MAX_KEPT);
const asking = new Map<RunId, Promise<void>>();

/** Asks the host, unless that is under way. */
export function refresh(run: RunId): Promise<void> {
  const answer =
    asking.get(run) ??
    pullRequestsCommand("Status", { run })
      .then(
        (status) => statuses.set(run, { status }),
        (error) => statuses.set(run, { ...statuses.get(run), error: messageOf(error) }),
      )
      .finally(() => asking.delete(run));
  asking.set(run, answer);
  return answer;
}

export const openedOf = (run: RunSummary) => run.review.pull_request?.opened ?? undefined;
export const isOpen = (run: RunSummary) => openedOf(run)?.state === "open";
/** Nothing of it waits for review. */
export const isInPullRequest = (run: RunSummary) =>
  openedOf(run) !== undefined && run.review.offer?.stage.type === "branched";
