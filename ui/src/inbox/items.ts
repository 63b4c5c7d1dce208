import type { PickItem } from "../controls/PickList";
import type { Request, RunId, RunSummary, SessionId } from "../protocol";
import { isInPullRequest } from "../pullRequests/state";
import { callKey, resultKey } from "../state/runs";
import { t } from "./strings";

/** A request, or without one the result of a run or of a group of attempts. */
export interface InboxItem extends PickItem {
  run: RunId;
  session: SessionId;
  request?: Request;
}

const section = (heading: string, items: InboxItem[]) =>
  items.map((item, index) => (index ? item : { ...item, heading }));

/**
 * Requests, oldest first, then results, newest first. A result that was `seen` during this visit keeps its place, so
 * that the list holds still under the keys; `earlier` ones close the list.
 */
export function inboxItems(attention: RunSummary[], seen: RunSummary[], earlier: RunSummary[]): InboxItem[] {
  const requests = attention
    .flatMap((run) =>
      run.requests.map((request) => ({
        key: callKey(run.id, request.call),
        run: run.id,
        session: run.session,
        request,
      })),
    )
    .sort((a, b) => a.request.at - b.request.at);
  const listed = new Set<RunId>();
  const results = (runs: RunSummary[]) =>
    runs
      .toSorted((a, b) => (b.finished_at ?? 0) - (a.finished_at ?? 0))
      .map((run) => ({ key: resultKey(run), run: resultKey(run), session: run.session }))
      .filter(({ key }) => !listed.has(key) && listed.add(key));
  // These are placed first, so that news or a look does not move one among the results to review.
  const pullRequests = results([...attention, ...seen].filter(isInPullRequest));
  return [
    ...section(t.needsYou, requests),
    ...section(t.toReview, results([...attention.filter((run) => run.in_inbox), ...seen])),
    ...section(t.pullRequests, pullRequests),
    ...section(t.done, results(earlier)),
  ];
}
