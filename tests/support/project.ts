import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Paths and their contents. An object is written as JSON. */
export type Files = Record<string, string | Uint8Array | object>;

export class Folder {
  constructor(readonly root: string) {
    mkdirSync(root, { recursive: true });
  }

  path(name: string): string {
    return join(this.root, name);
  }

  write(files: Files): this {
    for (const [name, content] of Object.entries(files)) {
      const isBytes = typeof content === "string" || content instanceof Uint8Array;
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), isBytes ? content : JSON.stringify(content, null, 2));
    }
    return this;
  }

  read(name: string): string {
    return readFileSync(this.path(name), "utf8");
  }

  has(name: string): boolean {
    return existsSync(this.path(name));
  }

  remove(name: string): void {
    rmSync(this.path(name), { recursive: true });
  }

  /** Writes `.claude/agents/NAME.md`. */
  defineAgent(name: string, fields: Record<string, string | number | boolean> = {}, prompt = `You are ${name}.`): this {
    const header = Object.entries({ name, description: `Use for the work of ${name}.`, ...fields });
    const lines = header.map(([key, value]) => `${key}: ${value}\n`);
    return this.write({ [`.claude/agents/${name}.md`]: `---\n${lines.join("")}---\n${prompt}\n` });
  }
}

/** A git repository on `main`, with one commit that holds a README. */
export class Project extends Folder {
  constructor(
    root: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    super(root);
    this.git("init", "--quiet", "--initial-branch=main");
    this.commit({ "README.md": "# Sample\n" });
  }

  git(...args: string[]): string {
    return execFileSync("git", args, { cwd: this.root, env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /** Writes the files, then commits everything. */
  commit(files: Files = {}, message = "Update"): this {
    this.write(files);
    this.git("add", "--all");
    this.git("commit", "--quiet", "--allow-empty", "--message", message);
    return this;
  }
}
