import { randomUUID } from "node:crypto";
import type { Command } from "../../../ui/src/protocol";
import type { Banyan, Overrides } from "../banyan";
import { APP, SCREENSHOTS } from "../paths";
import { type Process, signal } from "../process";
import { Folder } from "../project";
import { until } from "../wait";
import type { Desktop } from "./desktop";
import { Locator } from "./locator";
import { Driver, freePort, request } from "./webdriver";

/** The real `banyan-desktop`, driven through WebKitWebDriver. As a locator, it stands for the whole page. */
export class AppWindow extends Locator {
  private constructor(
    readonly driver: Driver,
    /** The app's process id. */
    readonly pid: number,
    /** Its `stderr` is also the app's. */
    readonly driverProcess: Process,
    private readonly desktop: Desktop,
    private readonly banyan: Banyan,
  ) {
    super({ driver, hopeless: () => banyan.fault() });
  }

  static async open(banyan: Banyan, desktop: Desktop, args: string[], overrides: Overrides): Promise<AppWindow> {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const env = { TAURI_WEBVIEW_AUTOMATION: "true", ...overrides.env };
    const process = banyan.program("WebKitWebDriver", [`--port=${port}`], { ...overrides, env });
    const state = () => process.stderr;
    await until("WebKitWebDriver", () => request(`${url}/status`).catch(() => false), { state });
    const earlier = new Set(banyan.strays().map(({ pid }) => pid));
    const { binary = APP } = overrides;
    const capabilities = { alwaysMatch: { "webkitgtk:browserOptions": { binary, args } } };
    const { sessionId } = await request<{ sessionId: string }>(`${url}/session`, { capabilities }).catch((error) => {
      throw new Error(`The app did not start: ${error}\n${state()}`);
    });
    const findApp = () => banyan.strays().find(({ pid, command }) => !earlier.has(pid) && command.startsWith(binary));
    const { pid } = await until("the app's process", findApp, { state });
    const driver = new Driver(`${url}/session/${sessionId}`);
    const loaded = 'return location.protocol !== "about:" && document.readyState === "complete"';
    await until("the page to load", () => driver.evaluate<boolean>(loaded), { state });
    return new AppWindow(driver, pid, process, desktop, banyan);
  }

  /** Presses chords in whatever has the focus: `press("Control+k", "ArrowDown", "Enter")`. */
  press(...chords: string[]): Promise<void> {
    return this.driver.press(chords);
  }

  get focused(): Locator {
    return this.css(":focus");
  }

  /** Calls the shell as the UI does. */
  async invoke<T>(name: string, args: object = {}): Promise<T> {
    const { value, failure } = await this.driver.evaluate<{ value: T; failure?: string }>(
      `return window.__TAURI_INTERNALS__.invoke(...arguments)
        .then((value) => ({ value }), (error) => ({ failure: error.message ?? String(error) }))`,
      name,
      args,
    );
    if (failure !== undefined) throw new Error(failure);
    return value;
  }

  execute<Reply>(command: Command): Promise<Reply> {
    return this.invoke("execute", { id: randomUUID(), command });
  }

  async resize(width: number, height: number): Promise<void> {
    await this.desktop.tool("wmctrl", "-F", "-r", "Banyan", "-e", `0,0,0,${width},${height}`);
    const script = "return innerWidth === arguments[0] && innerHeight === arguments[1]";
    await until(`a window of ${width} by ${height}`, () => this.driver.evaluate<boolean>(script, width, height));
  }

  /** Saves `target/screenshots/NAME.png` and returns its path. */
  async screenshot(name: string): Promise<string> {
    // A hidden window gets no frames.
    await this.driver.evaluate(`return new Promise((drawn) => {
      document.fonts.ready.then(() => requestAnimationFrame(() => requestAnimationFrame(drawn)));
      setTimeout(drawn, 1000);
    })`);
    const path = new Folder(SCREENSHOTS).path(`${name}.png`);
    // From the display: without a graphics card, WebDriver's own command waits for a frame that may never come.
    await this.desktop.tool("import", "-silent", "-window", "Banyan", path);
    return path;
  }

  /** Clicks the close button of the window's frame. */
  async close(): Promise<void> {
    await this.desktop.tool("wmctrl", "-F", "-c", "Banyan");
  }

  /** Ends the app with a signal, by default as a crash does. */
  async kill(name: NodeJS.Signals = "SIGKILL"): Promise<void> {
    signal(this.pid, name);
    await this.ended();
  }

  async ended(): Promise<void> {
    await until("the app to end", () => !this.banyan.strays().some(({ pid }) => pid === this.pid));
    this.driverProcess.child.kill("SIGKILL");
  }
}
