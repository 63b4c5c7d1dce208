// An MCP server with the habits that the reference servers lack. Its arguments choose among them.
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";

const { values: options } = parseArgs({
  options: {
    "wait-for": { type: "string" },
    "extra-tools": { type: "string", default: "0" },
    stubborn: { type: "boolean" },
    stateless: { type: "boolean" },
  },
});
if (process.env.STARTS) appendFileSync(process.env.STARTS, `${process.pid}\n`);
if (options.stubborn) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
}
while (options["wait-for"] && !existsSync(options["wait-for"])) await sleep(10);

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (text) => ({ content: [{ type: "text", text }] });
const tools = {
  whereabouts: () => text(`pid ${process.pid} in ${process.cwd()}`),
  crash: () => process.exit(3),
  hang: () => {
    console.error("hanging");
    return new Promise(() => {});
  },
  refuse: () => ({ ...text("No such ticket."), isError: true }),
  "bad.picture": () => ({ content: [{ type: "image", mimeType: "image/png", data: "bm90IGEgcG5n" }] }),
  grow: () => {
    tools.sprout = () => text("Sprouted.");
    send({ method: "notifications/tools/list_changed" });
    return text("Grown.");
  },
};
for (let count = 0; count < Number(options["extra-tools"]); count++) tools[`extra_${count}`] = () => text(`${count}`);

const capabilities = { tools: { listChanged: true } };
const serverInfo = { name: "moody", version: "1" };
const uncached = { resultType: "complete", ttlMs: 0, cacheScope: "private" };
const methods = {
  ...(options.stateless
    ? { "server/discover": () => ({ ...uncached, supportedVersions: ["2026-07-28"], capabilities, serverInfo }) }
    : { initialize: () => ({ protocolVersion: "2024-11-05", capabilities, serverInfo }) }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": ({ name }) => tools[name](),
};

console.log("A banner that does not belong on stdout");
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) console.error(`heard ${method}`);
  else if (method in methods) send({ id, result: await methods[method](params) });
  else send({ id, error: { code: -32601, message: "Method not found" } });
});
