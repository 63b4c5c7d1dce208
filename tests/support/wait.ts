import { setTimeout as sleep } from "node:timers/promises";

export const LIMIT_MS = Number(process.env.BANYAN_TEST_WAIT_MS ?? 45_000);

type Nothing = undefined | null | false;

export interface WaitOptions {
  /** A reason why the wait can no longer succeed. */
  hopeless?: () => string | undefined;
  /** What is there instead, for the failure's message. */
  state?: () => string | Promise<string>;
}

/** Resolves with the first value of `probe` that is not `undefined`, `null` or `false`. */
export async function until<T>(
  what: string,
  probe: () => T | Nothing | Promise<T | Nothing>,
  options: WaitOptions = {},
): Promise<T> {
  // Made here so that its stack names the caller.
  const failure = new Error();
  const deadline = Date.now() + LIMIT_MS;
  for (let pause = 2; ; pause = Math.min(pause * 2, 40)) {
    const reason = options.hopeless?.() ?? (Date.now() > deadline ? "it did not happen in time" : undefined);
    const value = await probe();
    if (value !== undefined && value !== null && value !== false) return value;
    if (reason) {
      failure.message = `Waited for ${what}, but ${reason}\n${(await options.state?.()) ?? ""}`;
      throw failure;
    }
    await sleep(pause);
  }
}

export function contains(text: string, pattern: string | RegExp): boolean {
  return typeof pattern === "string" ? text.includes(pattern) : text.search(pattern) >= 0;
}

export function occurrences(text: string, part: string): number {
  return text.split(part).length - 1;
}
