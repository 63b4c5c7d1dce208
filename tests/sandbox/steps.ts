import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import type { ScriptedModel, Step } from "../support";

export const AUTO = { mode: "auto" } as const;

let turns = 0;

/** Scripts a lead that takes `steps` itself. */
export function lead(model: ScriptedModel, ...steps: Step[]) {
  const prompt = `Take turn ${++turns}.`;
  model.on(prompt, ...steps, "Finished.");
  /** What each of its calls answered. */
  const results = async () => (await model.request(prompt, steps.length)).results.slice(-steps.length);
  return { prompt, results };
}

/** A server on loopback. As the user's proxy, it stands in for every host. */
export async function serve() {
  const urls: string[] = [];
  const server = createServer((request, response) => {
    urls.push(request.url ?? "");
    response.end(`served ${request.url}`);
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  return { port, urls, url: `http://127.0.0.1:${port}` };
}
