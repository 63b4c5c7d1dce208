import { project } from "./project";
import { type Route, route } from "./route";

const STORAGE_KEY = "place";

/** Loads the page anew, on the same project and screen. The engine and its agents go on meanwhile. */
export function reloadInPlace() {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ path: project.get()?.path, shown: route.get() }));
  location.reload();
}

/** Where the window was, if `reloadInPlace` loaded this page. */
export function placeBeforeReload(): { path?: string; shown: Route } | null {
  return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "null");
}
