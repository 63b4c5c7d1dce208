import { useCallback, useEffect, useState } from "react";
import { auditCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { Period, RunId, RunSummary, SessionId } from "../protocol";
import { useNow } from "../state/clock";
import { isWorking } from "../state/runs";

/** Loads the lanes that are on screen, which announce themselves with `watch`. A run can be watched twice. */
export function useTimeline(session: SessionId, all: RunSummary[], period: Period | undefined, columns: number) {
  const [watched, setWatched] = useState<RunId[]>([]);
  const watch = useCallback((run: RunId) => {
    setWatched((runs) => [...runs, run]);
    return () => setWatched((runs) => runs.toSpliced(runs.indexOf(run), 1));
  }, []);
  const query = useQuery(session, () =>
    auditCommand("Timeline", { session, runs: [...new Set(watched)], period: period ?? null, columns }),
  );
  const isLive = all.some(isWorking);
  const now = useNow(isLive);
  const second = isLive && Math.floor(now / 1000);
  // A new key would blank the chart while it loads.
  useEffect(() => void query.reload(), [all, watched, period, columns, second]);
  return { ...query, watch };
}
