import { useEffect } from "react";

/** Calls `onFocus` when the user comes back from another program, where files may have been edited. */
export function useWindowFocus(onFocus: () => void) {
  useEffect(() => {
    addEventListener("focus", onFocus);
    return () => removeEventListener("focus", onFocus);
  }, [onFocus]);
}
