import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type Banyan, test as base, type Files, REPOSITORY } from "../support";
import { github } from "./github";
import { gitlab } from "./gitlab";
import { CodeHost, GITHUB, TOKEN } from "./host";

export const SHOP = "acme/shop";
/** The name that a task called "A job" gets. */
export const BRANCH = "banyan/a-job";
export const PAGE = `https://${GITHUB}/${SHOP}/pull/412`;

/** Where `scripts/install --tests` puts a glab, on systems that have no package for it. */
const TOOLS = join(REPOSITORY, "target/tools/glab/bin");
export const hasGlab = [TOOLS, "/usr/bin", "/usr/local/bin"].some((folder) => existsSync(join(folder, "glab")));

export const test = base.extend<{ host: CodeHost }>({
  host: async ({ banyan }, use) => {
    const host = new CodeHost(banyan, (self, call) =>
      (call.url.pathname.startsWith("/api/v4") ? gitlab : github)(self, call),
    );
    banyan.env.PATH = `${TOOLS}:${banyan.env.PATH}`;
    await use(await host.start());
    host.stop();
  },
});

export function signInToGh(banyan: Banyan, name = GITHUB, token = TOKEN) {
  banyan.home.write({ ".config/gh/hosts.yml": `${name}:\n  user: me\n  oauth_token: ${token}\n` });
}

export function signInToGlab(banyan: Banyan, name: string) {
  const file = ".config/glab-cli/config.yml";
  banyan.home.write({ [file]: `hosts:\n  ${name}:\n    token: ${TOKEN}\n    api_protocol: https\n` });
  chmodSync(banyan.home.path(file), 0o600);
}

/** Commits the files, and puts the project on GitHub for a user who is signed in. */
export function onGitHub(banyan: Banyan, host: CodeHost, files: Files = {}) {
  banyan.project.commit(files, "Begin");
  host.add(SHOP, "origin", `https://${GITHUB}/${SHOP}.git`);
  signInToGh(banyan);
}

/** A PATH with every program but gh and glab. */
export function pathWithoutPrograms(banyan: Banyan): string {
  const folder = banyan.scratch.path("few-programs");
  mkdirSync(folder);
  for (const name of readdirSync("/usr/bin").filter((name) => name !== "gh" && name !== "glab")) {
    symlinkSync(join("/usr/bin", name), join(folder, name));
  }
  return folder;
}

/** The subjects of a branch's commits that main lacks, oldest first. */
export const subjects = (host: CodeHost, branch = BRANCH, repository = SHOP) =>
  host.git(repository, "log", "--reverse", "--topo-order", "--format=%s", `main..${branch}`).split("\n");

export function executable(banyan: Banyan, path: string, script: string) {
  const name = path.slice(banyan.scratch.root.length + 1);
  banyan.scratch.write({ [name]: `#!/bin/sh\n${script}\n` });
  chmodSync(path, 0o755);
}
