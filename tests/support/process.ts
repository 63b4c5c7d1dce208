import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { contains, until } from "./wait";

export interface Launch {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** A reason why waiting is pointless, such as a fault that the model found. */
  hopeless: () => string | undefined;
}

export interface Ended {
  /** `null` when a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** A child process whose output is kept. */
export class Process {
  readonly child: ChildProcessWithoutNullStreams;
  stdout = "";
  stderr = "";
  private end: Ended | undefined;

  constructor(
    private readonly program: string,
    args: string[],
    private readonly launch: Launch,
  ) {
    this.child = spawn(program, args, { cwd: launch.cwd, env: launch.env });
    for (const name of ["stdout", "stderr"] as const) {
      this.child[name].setEncoding("utf8").on("data", (text: string) => {
        this[name] += text;
      });
    }
    // Writing to a process that has ended is not an error here: the waits report the end.
    this.child.stdin.on("error", () => {});
    this.child.on("error", (error) => {
      this.stderr += error.message;
    });
    this.child.on("close", (code) => {
      this.end = { code, stdout: this.stdout, stderr: this.stderr };
    });
  }

  get running(): boolean {
    return !this.end;
  }

  /** Like `until`, but gives up as soon as the process ends. */
  until<T>(what: string, probe: () => T | undefined | null | false, state = () => this.output()): Promise<T> {
    const ended = () => this.end && `${this.program} ended with code ${this.end.code}`;
    return until(what, probe, { hopeless: () => this.launch.hopeless() ?? ended(), state });
  }

  /** Waits for text on stdout or stderr. */
  async prints(pattern: string | RegExp): Promise<void> {
    await this.until(`the output ${pattern}`, () => contains(this.stdout, pattern) || contains(this.stderr, pattern));
  }

  ended(): Promise<Ended> {
    return until(`${this.program} to end`, () => this.end, { state: () => this.output() });
  }

  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<Ended> {
    this.child.kill(signal);
    return this.ended();
  }

  private output(): string {
    return stripVTControlCharacters(`stdout: ${this.stdout.slice(-3000)}\nstderr: ${this.stderr.slice(-3000)}`);
  }
}

export function shellQuote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

/** A command on a pseudo-terminal of 100 by 30. `stdout` holds all that it drew, escape sequences included. */
export class Terminal extends Process {
  private seen = 0;

  constructor(commandLine: string, launch: Launch) {
    const line = `stty cols 100 rows 30; ${commandLine}`;
    const env = { ...launch.env, TERM: "xterm-256color" };
    super("script", ["--quiet", "--return", "--flush", "--command", line, "/dev/null"], { ...launch, env });
  }

  /** All that was ever drawn, as plain text. */
  get text(): string {
    return stripVTControlCharacters(this.stdout).replaceAll("\r", "");
  }

  /** Waits for text drawn since the last `type`. */
  async shows(pattern: string | RegExp): Promise<void> {
    await this.until(`the terminal to show ${pattern}`, () => contains(this.text.slice(this.seen), pattern));
  }

  /** Enter is "\n", Ctrl-C is "\x03" and Ctrl-D is "\x04". */
  type(keys: string): void {
    this.seen = this.text.length;
    this.child.stdin.write(keys);
  }
}

export interface Running {
  pid: number;
  command: string;
}

/** The processes that work in `folder` or below it. */
export function processesIn(folder: string): Running[] {
  return readdirSync("/proc").flatMap((name) => {
    try {
      if (!/^\d+$/.test(name) || !`${readlinkSync(`/proc/${name}/cwd`)}/`.startsWith(`${folder}/`)) return [];
      return { pid: Number(name), command: readFileSync(`/proc/${name}/cmdline`, "utf8").replaceAll("\0", " ").trim() };
    } catch {
      return []; // It ended meanwhile, or is another user's.
    }
  });
}

export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has already ended.
  }
}
