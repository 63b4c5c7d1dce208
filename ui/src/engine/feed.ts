import { Channel, invoke } from "@tauri-apps/api/core";
import type { Update } from "../protocol";

/** A covered window may get no frames, so a backlog this long is applied without waiting for one. */
const BACKLOG_LIMIT = 5000;

const listeners = new Set<(update: Update) => void>();
let backlog: Update[] = [];
let frame: number | undefined;

/** Hears every update from the engine, in order. Returns the function that stops it. */
export function onUpdate(listener: (update: Update) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

function flush() {
  if (frame !== undefined) cancelAnimationFrame(frame);
  frame = undefined;
  const updates = backlog;
  backlog = [];
  for (const update of updates) for (const listener of listeners) listener(update);
}

/** Opens the one channel. Nothing may be loaded before this resolves, or a change could fall in between. */
export function subscribe(): Promise<void> {
  const channel = new Channel<Update[]>((batch) => {
    for (const update of batch) backlog.push(update);
    if (document.hidden || backlog.length > BACKLOG_LIMIT) flush();
    else frame ??= requestAnimationFrame(flush);
  });
  return invoke("subscribe", { channel });
}
