import { useCallback, useEffect, useEffectEvent, useRef, useState } from "react";
import type { Update } from "../protocol";
import { messageOf } from "./client";
import { onUpdate } from "./feed";
import { oneAtATime } from "./oneAtATime";

export interface Query<T> {
  /** Undefined until the first answer for this key. Kept during a reload. */
  data: T | undefined;
  error: string | undefined;
  reload: () => void;
}

/** Loads when `key` changes, after `lagged`, and after any update that `isStale` accepts. One load runs at a time. */
export function useQuery<T>(key: string, load: () => Promise<T>, isStale?: (update: Update) => boolean): Query<T> {
  const [answer, setAnswer] = useState<{ key: string; data?: T; error?: string }>();
  const refresh = useRef(() => {});
  const loadLatest = useEffectEvent(load);
  const makesStale = useEffectEvent((update: Update) => update.type === "lagged" || isStale?.(update));

  useEffect(() => {
    let wanted = true;
    const run = oneAtATime(async () => {
      if (!wanted) return;
      const outcome = await loadLatest().then(
        (data) => ({ data }),
        (error) => ({ error: messageOf(error) }),
      );
      if (wanted) setAnswer({ key, ...outcome });
    });
    refresh.current = run;
    void run();
    const stop = onUpdate((update) => makesStale(update) && run());
    return () => {
      wanted = false;
      stop();
    };
  }, [key]);

  const current = answer?.key === key ? answer : undefined;
  return { data: current?.data, error: current?.error, reload: useCallback(() => refresh.current(), []) };
}
