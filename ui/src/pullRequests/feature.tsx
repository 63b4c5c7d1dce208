import { useEffect } from "react";
import type { RunId } from "../protocol";
import type { Feature } from "../registry/feature";
import { attention, useRun } from "../state/runs";
import { useCell } from "../state/store";
import { isOpen, openedOf, refresh } from "./state";

const WHILE_CI_RUNS_MILLIS = 30_000;
const OTHERWISE_MILLIS = 120_000;

/** Hosts tell nobody of news, so an open pull request is asked about from time to time. */
function Follower({ id }: { id: RunId }) {
  const run = useRun(id);
  const isFollowed = run !== undefined && isOpen(run);
  const pause = run && openedOf(run)?.ci === "pending" ? WHILE_CI_RUNS_MILLIS : OTHERWISE_MILLIS;
  useEffect(() => {
    if (isFollowed) void refresh(id);
  }, [id, isFollowed]);
  useEffect(() => {
    const timer = isFollowed ? setInterval(() => void refresh(id), pause) : undefined;
    return () => clearInterval(timer);
  }, [id, isFollowed, pause]);
  return null;
}

function Followers() {
  return useCell(attention).map((run) => run.review.isolation && <Follower key={run.id} id={run.id} />);
}

export default { Overlay: Followers } satisfies Feature;
