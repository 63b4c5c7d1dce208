import { useEffect } from "react";
import type { Event } from "../protocol";
import { keptState } from "../state/kept";
import { attempt } from "../state/toasts";
import type { Transcript } from "./Transcript";

/** Whether a row shows its details, by row key. */
export const useOpen = keptState<boolean>();

/** Fetches the rest of a clipped event once it is `wanted`. */
export function useWhole(transcript: Transcript, event: Event | undefined, wanted: boolean) {
  useEffect(() => {
    if (wanted && event?.clipped) void attempt(transcript.expand(event));
  }, [transcript, event, wanted]);
}
