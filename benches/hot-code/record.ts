/** Records which functions everyday sessions run, and writes `src-tauri/hot-code.txt`. Run it by `scripts/order-code`. */

import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createSecureServer } from "node:http2";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import {
  agent,
  BACKGROUND,
  type Banyan,
  bash,
  CLI,
  call,
  edit,
  expect,
  MODELS,
  REPOSITORY,
  read,
  type ScriptedModel,
  test,
  WIRES,
  write,
} from "../../tests/support";
import { selfSigned } from "../../tests/support/certificate";
import { prefixes } from "./prefixes";

const FILES = Array.from({ length: 12 }, (_, index) => `src/part${index}.js`);
const CALLGRIND = ["-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no"];

function stage({ project }: Banyan, model: ScriptedModel) {
  project.commit({
    ...Object.fromEntries(FILES.map((file) => [file, `// ${file}\n${"export const value = 1;\n".repeat(60)}`])),
    "CLAUDE.md": "Keep functions pure.\n",
    ".claude/settings.json": { permissions: { allow: ["Bash(node:*)"], deny: ["Read(.env)"] } },
    ".claude/agents/auditor.md":
      "---\nname: auditor\ndescription: Audits changes for mistakes\ntools: Read\n---\nAudit.",
  });
  const todos = [{ content: "Change it", activeForm: "Changing it", status: "in_progress" }];
  model.always(
    "Do the work",
    { thinking: "Look first.", text: "Looking.", calls: FILES.map(() => agent("explorer", "Look around")) },
    call("TodoWrite", { todos }),
    agent("coder", "Make the change"),
    agent("auditor", "Check it", BACKGROUND),
    "Done.",
  );
  const searches = [call("Glob", { pattern: "src/*.js" }), call("Grep", { pattern: "const \\w+" })];
  model.on("Look around", searches, ...FILES.map((file) => read(project.path(file))), "Seen.");
  const change = [write("new.js", "let a = 1;\n"), edit("new.js", "1", "2"), bash("node new.js"), bash("git status")];
  model.on("Make the change", ...change, "Changed.");
  model.on("Check it", read("new.js"), "Right.");
}

/** Hosted providers speak HTTP/2 over TLS. */
async function secureFront(banyan: Banyan, model: ScriptedModel) {
  const front = createSecureServer(await selfSigned(banyan), (incoming, outgoing) => {
    const headers = Object.fromEntries(Object.entries(incoming.headers).filter(([name]) => !name.startsWith(":")));
    const relayed = request(model.url + incoming.url, { method: incoming.method, headers }, (reply) => {
      reply.pipe(outgoing.writeHead(reply.statusCode ?? 500, { "content-type": reply.headers["content-type"] }));
    });
    incoming.pipe(relayed);
  });
  await once(front.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = front.address() as AddressInfo;
  return { ANTHROPIC_BASE_URL: `https://127.0.0.1:${port}`, SSL_CERT_FILE: banyan.scratch.path("cert.pem") };
}

test("record the code that everyday sessions run", async ({ banyan, model, project }) => {
  stage(banyan, model);
  const { scratch } = banyan;
  const profile = async (options: string[], env = {}) => {
    const run = ["run", "--trust", "--permission-mode", "acceptEdits", "--max-turns", "20", ...options, "Do the work"];
    const words = [...CALLGRIND, `--callgrind-out-file=${scratch.path("calls.%p")}`, CLI, ...run];
    const process = banyan.program("valgrind", words, { env });
    process.child.stdin.end();
    expect((await process.ended()).code).toBe(0);
    project.git("clean", "--force");
  };
  for (const wire of WIRES) await profile(["--model", MODELS[wire]]);
  await profile([], { ANTHROPIC_MODEL: undefined, ...(await secureFront(banyan, model)) });

  const profiles = readdirSync(scratch.root).filter((name) => name.startsWith("calls."));
  const ran = new Set(profiles.flatMap((name) => scratch.read(name).match(/(?<=^fn=)[^'\n]+/gm) ?? []));
  const { stdout } = await banyan.program("nm", ["--print-size", "--defined-only", CLI]).ended();
  const symbols = [...stdout.matchAll(/^(\w+) (\w+) [tT] (\S+)$/gm)];
  // Identical functions share an address, under any one of their names.
  const visited = new Set(symbols.filter(([, , , name = ""]) => ran.has(name)).map(([, address]) => address));
  const routines = symbols.map(([, address, size = "", name = ""]) => ({
    name,
    bytes: Number.parseInt(size, 16),
    ran: visited.has(address),
  }));
  expect(routines.some((routine) => routine.ran)).toBe(true);
  const lists = prefixes(routines).map((list) => `${list.join("\n")}\n`);
  writeFileSync(join(REPOSITORY, "src-tauri/hot-code.txt"), lists.join("\n"));
});
