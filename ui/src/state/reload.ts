import { project } from "./project";
import { type Route, route } from "./route";

const STORAGE_KEY = "view";

/** Loads the page anew, on the same project and screen. The engine and its agents go on meanwhile. */
export function reloadPage() {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ path: project.get()?.path, shown: route.get() }));
  location.reload();
}

/** Where the window was, if `reloadPage` loaded this page. */
export function viewBeforeReload(): { path?: string; shown: Route } | null {
  return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "null");
}
