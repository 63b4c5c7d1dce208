/** As much of the W3C WebDriver protocol as the tests use. */

import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { LIMIT_MS } from "../wait";

const ELEMENT = "element-6066-11e4-a52e-4f735466cecf";
export type ElementReference = { [ELEMENT]: string };

export class DriverError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(`${code}: ${message}`);
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export async function request<T>(url: string, body?: object): Promise<T> {
  const response = await fetch(url, {
    signal: AbortSignal.timeout(LIMIT_MS),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  });
  const { value } = await response.json();
  if (!response.ok) throw new DriverError(value.error, value.message);
  return value;
}

const KEYS: Record<string, string> = {
  Backspace: "\uE003",
  Tab: "\uE004",
  Enter: "\uE006",
  Shift: "\uE008",
  Control: "\uE009",
  Alt: "\uE00A",
  Escape: "\uE00C",
  Space: "\uE00D",
  PageUp: "\uE00E",
  PageDown: "\uE00F",
  End: "\uE010",
  Home: "\uE011",
  ArrowLeft: "\uE012",
  ArrowUp: "\uE013",
  ArrowRight: "\uE014",
  ArrowDown: "\uE015",
  Delete: "\uE017",
  F2: "\uE032",
  Meta: "\uE03D",
};

export class Driver {
  constructor(private readonly session: string) {}

  send<T>(path: string, body?: object): Promise<T> {
    return request(`${this.session}/${path}`, body);
  }

  sendTo<T>(element: ElementReference, path: string, body?: object): Promise<T> {
    return this.send(`element/${element[ELEMENT]}/${path}`, body);
  }

  /** Runs a function body in the page. It gets `arguments` and may return a promise. */
  evaluate<T>(script: string, ...args: unknown[]): Promise<T> {
    return this.send("execute/sync", { script, args });
  }

  /** Presses each chord in turn, such as "Tab" or "Control+a". */
  async press(chords: string[]): Promise<void> {
    const actions = chords.flatMap((chord) => {
      const keys = chord.split(/\+(?=.)/).map((key) => KEYS[key] ?? key);
      return [
        ...keys.map((value) => ({ type: "keyDown", value })),
        ...keys.toReversed().map((value) => ({ type: "keyUp", value })),
      ];
    });
    await this.send("actions", { actions: [{ type: "key", id: "keyboard", actions }] });
  }

  async point(actions: object[]): Promise<void> {
    await this.send("actions", { actions: [{ type: "pointer", id: "mouse", actions }] });
  }
}
