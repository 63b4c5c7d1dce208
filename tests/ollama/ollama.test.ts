/** Against a real Ollama. `scripts/test-ollama` runs this, and docs/models.md says what it proves. */

import { cpSync } from "node:fs";
import { join } from "node:path";
import type { Turn } from "../../ui/src/protocol";
import { expect, test, until } from "../support";
import { freePort } from "../support/window/webdriver";

const { BANYAN_OLLAMA: ollama = "", BANYAN_OLLAMA_WEIGHTS: weights = "" } = process.env;

const prompt = (turn?: Turn) => (turn ? turn.usage.input + turn.usage.cache_read : 0);

test.skipIf(!ollama)(
  "a real Ollama streams a tool call and takes its result on every wire",
  async ({ banyan, project }) => {
    const url = `http://127.0.0.1:${await freePort()}`;
    Object.assign(banyan.env, {
      OLLAMA_HOST: url,
      OLLAMA_NO_CLOUD: "1",
      OLLAMA_CONTEXT_LENGTH: "4096",
      ANTHROPIC_BASE_URL: url,
      OPENAI_BASE_URL: `${url}/v1`,
      CLAUDE_CODE_MAX_OUTPUT_TOKENS: "100",
    });
    // The downloader's own records there can be read only by whoever ran it.
    const filter = (path: string) => path !== join(weights, ".cache");
    cpSync(weights, banyan.scratch.path("weights"), { recursive: true, dereference: true, filter });
    cpSync(join(import.meta.dirname, "Modelfile"), banyan.scratch.path("Modelfile"));
    banyan.program(ollama, ["serve"]);
    await until("Ollama", () => fetch(url).catch(() => false));
    const created = await banyan.program(ollama, ["create", "smol"], { cwd: banyan.scratch.root }).ended();
    expect(created.code, created.stderr).toBe(0);
    project.commit({ "note.txt": "cherry\n" });
    const client = await banyan.client();

    expect(await client.setup("FindLocalServers")).toEqual([{ provider: "ollama", models: ["smol:latest"] }]);
    for (const model of ["anthropic/smol", "openai-chat/smol", "openai/smol"]) {
      const { lead } = await client.complete("Read the note.", { model });
      const run = await client.finished(lead);
      const turns = (await client.transcript(lead)).flatMap(({ body }) => ("turn" in body ? [body.turn] : []));
      const [first, second] = turns;
      expect(run.status, `${model}: ${JSON.stringify([run.reason, turns])}`).toBe("completed");
      expect(first?.calls, model).toMatchObject([{ name: "Read", input: { file_path: "note.txt" } }]);
      expect(second?.text, model).toMatch(/\w/);
      expect(prompt(second), `${model} left the call and its result out`).toBeGreaterThan(prompt(first) + 20);
      expect(run.total.unpriced, model).toBe(true);
    }
    const provider = { id: "ollama", wire: "chat", url: `${url}/v1`, key: null } as const;
    const check = await client.setup("CheckModel", { provider, model: "smol" });
    expect(check).toMatchObject({ context_window: 4096, context_is_small: true });

    await banyan.program(ollama, ["stop", "smol"]).ended();
    const { code, stderr } = await banyan.run("word ".repeat(2000), "--model", "ollama/smol");
    expect([code, stderr]).toEqual([1, expect.stringContaining("Ollama gives smol a context of 4096 tokens")]);
  },
);
