import { useEffect } from "react";
import { reviewCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { Feature } from "../registry/feature";
import { attention } from "../state/runs";
import { concernsOverlaps, putOverlaps } from "./state";

function Watcher() {
  const { data } = useQuery("overlaps", () => reviewCommand("Overlaps", {}), concernsOverlaps);
  useEffect(() => {
    if (!data) return;
    putOverlaps(data);
    // At the start, the runs may be loaded later than their overlaps.
    return attention.subscribe(() => putOverlaps(data));
  }, [data]);
  return null;
}

export default { Overlay: Watcher } satisfies Feature;
