import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import type { Banyan, ModelRequest } from "../support";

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
