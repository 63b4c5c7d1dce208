import { type AppWindow, type Locator, until } from "../support";

/** A PNG of one pixel. */
export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export const composer = (window: AppWindow) => window.css(".composer textarea");
export const transcript = (window: AppWindow) => window.css("[role=log]");
export const request = (window: AppWindow) => window.css(".request");
export const tray = (window: AppWindow) => window.css(".tray");
/** The run that has a line starting with `text`: its agent, or once it is done, its task. */
export const treeRow = (window: AppWindow, text: string) =>
  window.css("[role=treeitem]").having(new RegExp(`^${text}`, "m"));
export const sessionRow = (window: AppWindow, title: string) => window.css("nav [role=option]").having(title);
export const group = (window: AppWindow, agent: string) => window.css(`.group[data-agent="${agent}"] .disclosure`);

/** The status symbol inside a row, if it is this one. */
export const symbol = (row: Locator, status: string) => row.css(`[role=img][aria-label="${status}"]`);

/** A reply's text shows while it streams. Only this says that the turn is over and counted. */
export const leadIsIdle = (window: AppWindow) => treeRow(window, "lead").shows("Idle");

export async function send(window: AppWindow, text: string) {
  await composer(window).fill(text);
  await window.press("Enter");
}

/** Opens a menu by its button and picks an entry. */
export async function choose(window: AppWindow, menu: string | RegExp, entry: string) {
  await window.button(menu).click();
  await window.css("[role=menu] button").having(entry).click();
}

export async function holds(field: Locator, text: string) {
  await until(`the field to hold ${JSON.stringify(text)}`, async () => (await field.value()) === text);
}
