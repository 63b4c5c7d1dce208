import type { JsonValue, SessionOptions, WorkflowsCommand, WorkflowsReplies } from "../../ui/src/protocol";
import type { Area, Client } from "../support";

export function workflows(client: Client): Area<WorkflowsCommand, WorkflowsReplies> {
  return (type, ...[fields]) => client.execute({ area: "workflows", command: { type, ...fields } as WorkflowsCommand });
}

/** A workflow's file, whose body starts on line 2. */
export const script = (name: string, body: string) => ({
  [`.claude/workflows/${name}.js`]: `export const meta = { name: "${name}", description: "About ${name}" };\n${body}\n`,
});

export const start = (client: Client, name: string, args: JsonValue = null, options: SessionOptions = {}) =>
  workflows(client)("Start", { project: client.project, name, args, options });

/** Waits until the workflow's session is idle, and gives its summary with what it returned. */
export async function outcome(client: Client, { id, session }: { id: string; session: string }) {
  await client.idle({ id: session });
  return { ...(await client.run(id)), result: (await client.session("Report", { run: id }))?.result ?? "" };
}

export const play = async (...order: Parameters<typeof start>) => outcome(order[0], await start(...order));
