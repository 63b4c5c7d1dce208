import type { AppWindow } from "../support";

export const tab = (window: AppWindow, name: string) => window.css("main > header [role=tab]").having(name);

export async function screenshots(window: AppWindow, name: string) {
  for (const theme of ["dark", "light"]) {
    await window.driver.evaluate("document.documentElement.dataset.theme = arguments[0]", theme);
    await window.screenshot(`${name}-${theme}`);
  }
}
