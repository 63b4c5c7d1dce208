import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import type { Banyan, Folder, ModelRequest, Part } from "../support";

export const BYPASS = { mode: "bypassPermissions" } as const;

export function occurrences(text: string, piece: string): number {
  return text.split(piece).length - 1;
}

/** The id in the latest "Started as task …" result. */
export function startedTask(request: ModelRequest): string {
  const ids = request.results.flatMap((result) => /task ([0-9a-f]{14})/i.exec(result)?.[1] ?? []);
  return ids.at(-1) ?? "no task was started";
}

/** A shell command that blocks until the test lets it go. */
export function latch(banyan: Banyan, name = "latch") {
  const path = banyan.scratch.path(name);
  execFileSync("mkfifo", [path]);
  return { wait: `cat ${path}`, open: (text = "") => writeFile(path, text) };
}

/** `{ PreToolUse: ["Read", "exit 2"] }`: a matcher, then commands. */
export function hook(folder: Folder, events: Record<string, [string, ...(string | object)[]]>, more = {}): void {
  const handler = (command: string | object) => (typeof command === "string" ? { type: "command", command } : command);
  const groups = Object.entries(events).map(([event, [matcher, ...commands]]) => [
    event,
    [{ matcher, hooks: commands.map(handler) }],
  ]);
  folder.write({ ".claude/settings.json": { hooks: Object.fromEntries(groups), ...more } });
}

/** A request's messages as text, each under its kind. */
export function conversation(parts: Part[]): string {
  const heading = (part: Part) => (part.kind === "call" ? `call ${part.name}` : part.kind);
  return parts.map((part) => `=== ${heading(part)}\n${part.text}\n`).join("\n");
}
