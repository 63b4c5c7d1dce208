/** Generated inputs, the same in every run. */

import { execFileSync } from "node:child_process";
import { mkdtempSync, renameSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Project } from "../../tests/support";
import { times } from "./measure";

/** In one file of a hundred. */
export const RARE_WORD = "needle";

/** Lines of code that differ from those of any other `seed`. Each has about 56 bytes. */
export function source(seed: number, lines: number): string {
  const name = (line: number) => (Math.imul(seed * 7919 + line + 1, 2_654_435_761) >>> 0).toString(36);
  return times(lines, (line) => `export const value_${line} = compute(${seed}, "${name(line)}", limit);\n`).join("");
}

/** Twenty to a folder, and a thousand to a package. */
export function pathOf(file: number): string {
  return `packages/p${Math.floor(file / 1000)}/src/m${Math.floor(file / 20) % 50}/f${file}.ts`;
}

const contentsOf = (file: number) => source(file, 30) + (file % 100 ? "" : `// ${RARE_WORD}\n`);

/** An import is several times quicker than adding the files. */
function generate(project: Project, files: number) {
  const text = (content: string) => `data ${content.length}\n${content}\n`;
  const stream = [
    "commit refs/heads/main\ncommitter Test <test@example.invalid> 0 +0000\n",
    text("Add"),
    "from main^0\n",
  ];
  for (let file = 0; file < files; file++) stream.push(`M 644 inline ${pathOf(file)}\n`, text(contentsOf(file)));
  const input = stream.join("");
  execFileSync("git", ["-c", "core.compression=0", "fast-import", "--quiet", "--depth=0"], {
    cwd: project.root,
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" },
    input,
  });
  project.git("config", "gc.auto", "0");
  project.git("reset", "--quiet", "--hard");
  project.commit({ ".gitignore": "node_modules\n" }).git("tag", "start");
  for (let file = 0; file < files / 2; file++) project.write({ [`node_modules/${pathOf(file)}`]: contentsOf(file) });
}

/** Deleting waits for the disk file by file, so packages are deleted side by side. */
function deleteQuickly(folder: string) {
  const packages = `find "$0" -name 'p[0-9]*' -prune -print0 | xargs -0 -r -n 1 -P 8 rm -r`;
  execFileSync("sh", ["-c", `${packages}; rm -rf "$0"`, folder]);
}

/** Makes each repository once, and lends it to one test after another. */
export class Repositories {
  private readonly shelved = new Map<number, string>();

  /** Turns `project` into a repository of that many files, with half as many in an ignored node_modules. */
  lend(project: Project, files: number) {
    const shelf = this.shelved.get(files);
    if (shelf) {
      project.remove("");
      renameSync(shelf, project.root);
      this.shelved.delete(files);
    } else {
      generate(project, files);
    }
  }

  takeBack(project: Project, files: number) {
    project.git("reset", "--quiet", "--hard", "start");
    const place = mkdtempSync(join(tmpdir(), "banyan-shelf-"));
    renameSync(project.root, place);
    this.shelved.set(files, place);
  }

  clear() {
    for (const shelf of this.shelved.values()) deleteQuickly(shelf);
  }
}
