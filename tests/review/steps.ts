import { copyFileSync } from "node:fs";
import type { RunSummary } from "../../ui/src/protocol";
import {
  agent,
  BACKGROUND,
  type Banyan,
  bash,
  type Client,
  expect,
  type Input,
  type ScriptedModel,
  type Step,
} from "../support";

export const BYPASS = { mode: "bypassPermissions" } as const;

/** Thirty lines, some of them replaced. */
export function numbered(edits: Record<number, string> = {}): string {
  return Array.from({ length: 30 }, (_, index) => `${edits[index + 1] ?? `line ${index + 1}`}\n`).join("");
}

export const stageOf = (run: RunSummary) => run.review.offer?.stage.type;
export const containing = (text: string) => expect.stringContaining(text);

let jobs = 0;

/** Scripts a lead that starts one agent, which takes `steps` and then reports. */
export function script(model: ScriptedModel, type: string, steps: Step[], input: Input = BACKGROUND) {
  jobs++;
  const [prompt, cue] = [`Delegate job ${jobs}.`, `Carry out job ${jobs}.`];
  model.always(prompt, agent(type, cue, { description: "A job", ...input }), "Handed over.");
  model.on(cue, ...steps, "Finished.");
  /** What each of its calls answered. */
  const results = async () => (await model.request(cue, steps.length)).results;
  return { prompt, cue, results };
}

/** Runs a session to its end, and gives its first task. */
export async function delegate(client: Client, prompt: string, options = {}): Promise<RunSummary> {
  const session = await client.complete(prompt, options);
  return client.run({ parent: session.lead });
}

/** Has a background coder run one command, through the CLI. */
export async function finishedTask(banyan: Banyan, model: ScriptedModel, command: string) {
  const { stderr } = await banyan.run(script(model, "coder", [bash(command)]).prompt);
  const [task] = await banyan.json<{ id: string }[]>("tasks", "list");
  const id = task?.id ?? "";
  return { id, task, stderr, tasks: (verb: string, ...more: string[]) => banyan.cli(["tasks", verb, id, ...more]) };
}

export const APPARMOR = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1";

/** A program and its first arguments, which start another on a machine whose bubblewrap runs `prelude` first. */
export function otherBubblewrap(banyan: Banyan, prelude: string) {
  const [program, stand] = [banyan.scratch.path("real-bwrap"), banyan.scratch.path("bwrap")];
  copyFileSync("/usr/bin/bwrap", program);
  copyFileSync(program, stand);
  banyan.scratch.write({ bwrap: `#!/bin/sh\n${prelude}\nexec ${program} "$@"\n` });
  return { program, mounts: ["--dev-bind", "/", "/", "--ro-bind", stand, "/usr/bin/bwrap"] };
}
