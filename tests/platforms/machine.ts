/** A fixture that needs nothing of Linux, so that each package can be tested on its own system. */

import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test as base } from "vitest";
import { ScriptedModel } from "../support/model/server";
import { Process } from "../support/process";
import { Folder } from "../support/project";

const BINARIES = resolve(import.meta.dirname, "../..", process.env.BANYAN_BIN_DIR ?? "target/debug");

export class Machine {
  readonly scratch = new Folder(realpathSync.native(mkdtempSync(join(tmpdir(), "banyan-"))));
  readonly project = new Folder(this.scratch.path("My project"));
  readonly data = new Folder(this.scratch.path("data"));
  readonly env: NodeJS.ProcessEnv;
  private readonly children: Process[] = [];

  constructor(readonly model: ScriptedModel) {
    const home = new Folder(this.scratch.path("home"));
    home.write({ ".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n[core]\nautocrlf = false\n" });
    this.env = {
      PATH: process.env.PATH,
      HOME: home.root,
      USERPROFILE: home.root,
      BANYAN_HOME: this.data.root,
      GIT_CONFIG_NOSYSTEM: "1",
      ANTHROPIC_BASE_URL: model.url,
      ANTHROPIC_API_KEY: "dummy-anthropic-key",
      ANTHROPIC_MODEL: "claude-sonnet-4-5",
      OLLAMA_HOST: "off",
      LMSTUDIO_HOST: "off",
      LLAMACPP_HOST: "off",
    };
  }

  start(program: "banyan" | "banyan-desktop", ...args: string[]): Process {
    const launch = { cwd: this.project.root, env: this.env, hopeless: () => this.model.faults[0] };
    const started = new Process(join(BINARIES, program), args, launch);
    started.child.stdin.end();
    this.children.push(started);
    return started;
  }

  /** What `banyan` prints. It must succeed. */
  async banyan(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.start("banyan", ...args).ended();
    if (code !== 0) throw new Error(`banyan ${args.join(" ")} ended with code ${code}: ${stderr}`);
    return stdout;
  }

  async dispose(): Promise<void> {
    await Promise.all(this.children.map((child) => child.kill()));
    rmSync(this.scratch.root, { recursive: true, force: true, maxRetries: 20 });
  }
}

export const test = base.extend<{ model: ScriptedModel; machine: Machine }>({
  model: async ({ task }, use) => {
    const model = await new ScriptedModel().start();
    await use(model);
    await model.stop();
    if (model.faults.length > 0) throw new Error(`In "${task.name}", ${model.faults.join("\nand ")}`);
  },
  machine: async ({ model }, use) => {
    const machine = new Machine(model);
    await use(machine);
    await machine.dispose();
  },
});
