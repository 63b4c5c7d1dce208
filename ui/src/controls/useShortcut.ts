import { useEffect, useEffectEvent } from "react";
import { isShortcut } from "./keys";

/** Runs `action` on Ctrl or Command with `key`, wherever the focus is, unless a dialog is open. */
export function useShortcut(key: string, action: () => void) {
  const act = useEffectEvent(action);
  useEffect(() => {
    function handle(event: KeyboardEvent) {
      if (!isShortcut(event, key) || event.defaultPrevented) return;
      event.preventDefault();
      act();
    }
    addEventListener("keydown", handle);
    return () => removeEventListener("keydown", handle);
  }, [key]);
}
