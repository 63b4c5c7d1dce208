import { invoke } from "@tauri-apps/api/core";
import { listen } from "@tauri-apps/api/event";
import type { SessionId } from "../protocol";

/** What only the desktop shell can do. */
export const shell = {
  launchFolder: () => invoke<string | null>("launch_folder"),
  pickFolder: () => invoke<string | null>("pick_folder"),
  openLink: (url: string) => invoke<void>("open_link", { url }),
  hideWindow: () => invoke<void>("hide_window"),
  quit: () => invoke<void>("quit"),
  onCloseRequested: (handle: () => void) => listen("close-requested", handle),
  onOpenSession: (handle: (session: SessionId) => void) =>
    listen<SessionId>("open-session", (event) => handle(event.payload)),
};
