import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Banyan } from "../support";

export const UNASKED = ["--permission-mode", "bypassPermissions"];

/** Every file below the folder. */
function filesIn(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true });
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesIn(path) : entry.isFile() ? [path] : [];
  });
}

export const holding = (folder: string, text: string) =>
  filesIn(folder).filter((file) => readFileSync(file).includes(text));

/** A file in the store of the only project. */
export function inStore(banyan: Banyan, name: string): string {
  const projects = banyan.data.path("changes/projects");
  return join(projects, readdirSync(projects)[0] ?? "", name);
}

export async function reviewOf(banyan: Banyan): Promise<string | undefined> {
  return (await banyan.json<{ review: string }[]>("tasks", "list"))[0]?.review;
}

const SQLITE = `import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
print(*database.execute(sys.argv[2]).fetchone() or [], "done", flush=True)
sys.stdin.read()
database.close()`;

/** Runs one statement in another process, which keeps the database open until `close`. */
export async function sqlite(banyan: Banyan, file: string, statement: string) {
  const python = banyan.program("python3", ["-c", SQLITE, file, statement]);
  await python.prints("done");
  const close = () => {
    python.child.stdin.end();
    return python.ended();
  };
  return { value: Number.parseInt(python.stdout, 10), close };
}
