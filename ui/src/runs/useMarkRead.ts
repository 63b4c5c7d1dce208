import { useEffect } from "react";
import { sessionCommand } from "../engine/client";
import type { RunSummary } from "../protocol";
import { attempt } from "../state/toasts";

/** Marks a result as read while it is on screen. A hidden window waits until it is shown. */
export function useMarkRead(run: RunSummary | undefined) {
  const unread = run?.unread ? run.id : undefined;
  useEffect(() => {
    if (!unread) return;
    const mark = () => document.hidden || attempt(sessionCommand("MarkRead", { run: unread }));
    mark();
    document.addEventListener("visibilitychange", mark);
    return () => document.removeEventListener("visibilitychange", mark);
  }, [unread]);
}
