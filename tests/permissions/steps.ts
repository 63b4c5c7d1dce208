import { bash, type Client, type ScriptedModel } from "../support";

/** A `hooks` value with one matcher group. */
export const hooks = (event: string, matcher: string, ...commands: string[]) => ({
  [event]: [{ matcher, hooks: commands.map((command) => ({ type: "command", command })) }],
});

/** Blocks every command that names `rm`. */
export const GUARD = "if grep -q '\"rm '; then echo Nothing is removed here >&2; exit 2; fi";

let prompts = 0;

/** A prompt whose lead runs these commands in turn, and a way to read what each gave. */
export function commands(model: ScriptedModel, ...lines: string[]) {
  const prompt = `Run list ${++prompts}.`;
  model.on(prompt, ...lines.map((line) => bash(line)), "Done.");
  return { prompt, results: async () => (await model.request(prompt, lines.length)).results };
}

/** What the commands give when no mode stops them. */
export async function bypassing(client: Client, model: ScriptedModel, ...lines: string[]): Promise<string[]> {
  const { prompt, results } = commands(model, ...lines);
  await client.complete(prompt, { mode: "bypassPermissions" });
  return results();
}

export const opened = (client: Client) => client.setup("OpenProject", { path: client.project });
export const waiting = async (client: Client) => (await opened(client)).waiting.map(({ text }) => text);
