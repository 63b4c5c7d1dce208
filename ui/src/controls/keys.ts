import type { KeyboardEvent } from "react";

/** The key belongs to an input method. WebKit ends the composition before its Enter arrives, leaving only code 229. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.nativeEvent.isComposing || event.keyCode === 229;
}

export function isSubmitKey(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !isComposing(event);
}

export function isTyping(event: { target: EventTarget | null }): boolean {
  const fields = "textarea, select, input:not([type=radio], [type=checkbox]), [contenteditable]";
  return event.target instanceof Element && event.target.closest(fields) !== null;
}

/** Where an arrow, Home or End key leads in a list of `count` items; undefined for any other key. */
export function stepInList(key: string, index: number, count: number): number | undefined {
  const target = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: count - 1 }[key];
  return target === undefined ? undefined : Math.max(0, Math.min(count - 1, target));
}

export const isMac = navigator.userAgent.includes("Macintosh");

/** Ctrl, or Command on a Mac, together with `key`. */
export function isShortcut(event: Pick<KeyboardEvent, "key" | "ctrlKey" | "metaKey" | "altKey">, key: string): boolean {
  return (isMac ? event.metaKey : event.ctrlKey) && !event.altKey && event.key.toLowerCase() === key;
}

export function shortcutLabel(key: string): string {
  return `${isMac ? "⌘" : "Ctrl"} ${key.toUpperCase()}`;
}
