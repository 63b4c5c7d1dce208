import { useState } from "react";
import { messageOf } from "../engine/client";

/** Runs one piece of work at a time, and keeps the last failure for a dialog to show. */
export function useBusy() {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  async function run(work: () => Promise<unknown>) {
    if (state.busy) return;
    setState({ busy: true });
    const error = await work().then(() => undefined, messageOf);
    setState({ busy: false, error });
  }
  return { ...state, run, clearError: () => setState(({ busy }) => ({ busy })) };
}
