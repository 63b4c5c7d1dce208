import { useEffect } from "react";
import { area } from "../engine/client";
import type { Query } from "../engine/useQuery";
import type { HistoryReplies } from "../protocol";

export const historyCommand = area<"history", HistoryReplies>("history");

/** Each answer indexes some more events, so this asks again until none are left. */
export function useCatchingUp({ data, reload }: Query<{ unindexed: number }>) {
  useEffect(() => {
    if (data?.unindexed) reload();
  }, [data, reload]);
}
