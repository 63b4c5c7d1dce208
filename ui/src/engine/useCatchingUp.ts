import { useEffect } from "react";
import type { Query } from "./useQuery";

/** Each answer indexes some more events, so this asks again until none are left. */
export function useCatchingUp({ data, reload }: Query<{ unindexed: number }>) {
  useEffect(() => {
    if (data?.unindexed) reload();
  }, [data, reload]);
}
