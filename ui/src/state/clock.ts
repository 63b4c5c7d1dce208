import { useCallback, useSyncExternalStore } from "react";

const listeners = new Set<() => void>();
let timer: ReturnType<typeof setInterval> | undefined;
let ticks = 0;

function tick() {
  ticks += 1;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  timer ??= setInterval(tick, 1000);
  return () => {
    listeners.delete(listener);
    if (listeners.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}

/** The time, redrawn each second while `ticking`. One timer serves every caller, and none runs at rest. */
export function useNow(ticking: boolean): number {
  const listen = useCallback((listener: () => void) => (ticking ? subscribe(listener) : () => {}), [ticking]);
  useSyncExternalStore(listen, () => (ticking ? ticks : 0));
  return Date.now();
}
