import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, lstatSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { script } from "../review/steps";
import { type Banyan, bash, edit, expect, read, type ScriptedModel, type Step } from "../support";

/** Runs a command line in the project, as the user does in a terminal. */
export async function shell(banyan: Banyan, line: string): Promise<string> {
  const { code, stdout, stderr } = await banyan.program("bash", ["-ec", line]).ended();
  expect(code, `${line}\n${stdout}${stderr}`).toBe(0);
  return stdout + stderr;
}

/** Puts a folder of the home folder on the PATH, as an installer does. */
export function addToPath(banyan: Banyan, folder: string): void {
  banyan.env.PATH = `${banyan.home.path(folder)}:${banyan.env.PATH}`;
}

/** Copies this machine's Rust to where rustup installs it. */
export function installRust(banyan: Banyan): void {
  const ask = (line: string) => execFileSync("sh", ["-c", line], { encoding: "utf8" }).trim();
  const sysroot = ask("rustc --print sysroot");
  const toolchain = banyan.home.path(`.rustup/toolchains/${basename(sysroot)}`);
  for (const part of ["bin", "lib"]) cpSync(join(sysroot, part), join(toolchain, part), { recursive: true });
  banyan.home.write({ ".rustup/settings.toml": `version = "12"\ndefault_toolchain = "${basename(sysroot)}"\n` });
  cpSync(ask("command -v rustup"), banyan.home.path(".cargo/bin/rustup"), { dereference: true });
  for (const proxy of ["cargo", "rustc", "rustdoc"]) symlinkSync("rustup", banyan.home.path(`.cargo/bin/${proxy}`));
  addToPath(banyan, ".cargo/bin");
}

/** The mode and content of all that the user has: the checkout with its `.git`, toolchains and caches. */
export function belongings({ home, data }: Banyan): Record<string, string> {
  const found: Record<string, string> = {};
  const visit = (name: string) => {
    const path = home.path(name);
    if (path === data.root) return;
    const entry = lstatSync(path);
    const content = entry.isFile() ? readFileSync(path) : entry.isSymbolicLink() ? readlinkSync(path) : "";
    found[name] = `${entry.mode.toString(8)} ${createHash("sha1").update(content).digest("hex")}`;
    if (entry.isDirectory()) for (const part of readdirSync(path)) visit(join(name, part));
  };
  visit(".");
  return found;
}

/** Has a background coder take `steps` with default settings, and fails if anything is asked. */
export async function inCopy(banyan: Banyan, model: ScriptedModel, steps: Step[]) {
  const job = script(model, "coder", steps);
  const client = await banyan.client();
  const session = await client.start(job.prompt);
  const task = await client.run("coder", (run) => run.status === "completed" || run.requests.length > 0);
  expect(client.events("asked")).toEqual([]);
  await client.idle(session);
  await client.quit();
  return { changed: task.files_changed, results: await job.results() };
}

export interface Suite {
  command: string;
  /** A source file, a text in it, and a replacement that the tests reject. */
  mistake: [file: string, right: string, wrong: string];
  passed: RegExp;
  failed: RegExp;
}

/**
 * The project's tests pass in a copy and fail once its code is broken, and all that the user has stays as it was.
 * Gives the output of the first test run, and the results of the `further` steps.
 */
export async function expectTruthfulCopy(banyan: Banyan, model: ScriptedModel, suite: Suite, ...further: Step[]) {
  const [file, right, wrong] = suite.mistake;
  const path = banyan.project.path(file);
  expect(await shell(banyan, suite.command)).toMatch(suite.passed);
  const before = belongings(banyan);

  const steps = [bash(suite.command), read(path), edit(path, right, wrong), bash(suite.command), ...further];
  const { changed, results } = await inCopy(banyan, model, steps);

  const [first, , , second, ...rest] = results;
  expect(first).toMatch(suite.passed);
  expect(second).toMatch(suite.failed);
  expect(changed).toEqual([file]);
  expect(belongings(banyan)).toEqual(before);
  return { first, further: rest };
}
