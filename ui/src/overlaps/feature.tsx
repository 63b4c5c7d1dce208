import { useEffect } from "react";
import { reviewCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { Feature } from "../registry/feature";
import { concernsOverlaps, putOverlaps } from "./state";

function Watcher() {
  const { data } = useQuery("overlaps", () => reviewCommand("Overlaps", {}), concernsOverlaps);
  useEffect(() => {
    if (data) putOverlaps(data);
  }, [data]);
  return null;
}

export default { Overlay: Watcher } satisfies Feature;
