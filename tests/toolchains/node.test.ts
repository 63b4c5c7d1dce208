import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type Banyan, bash, expect, REPOSITORY, test } from "../support";
import { addToPath, expectTruthfulCopy, type Suite, shell } from "./steps";

const SUITE: Omit<Suite, "command"> = {
  mistake: ["packages/tally/index.js", "a + b", "a - b"],
  passed: /pass 1/,
  failed: /-1 !== 5/,
};

/** The package `app` tests its sibling `tally`, which it requires as `version`, against an installed package. */
async function workspace(banyan: Banyan, version: string): Promise<void> {
  banyan.project.write({ ".npmrc": "offline=true\nupdate-notifier=false\n" });
  banyan.home.write({
    ".npmrc": "fund=false\n",
    "digits/package.json": { name: "digits", version: "1.0.0" },
    "digits/index.js": "exports.five = 5;\n",
  });
  await shell(banyan, "npm pack ~/digits");
  banyan.project.write({
    ".gitignore": "node_modules\n",
    "packages/tally/package.json": { name: "tally", version: "1.0.0" },
    "packages/tally/index.js": "exports.add = (a, b) => a + b;\n",
    "packages/app/package.json": {
      name: "app",
      scripts: { test: "node --test" },
      dependencies: { tally: version, digits: "file:../../digits-1.0.0.tgz" },
    },
    "packages/app/add.test.js": `const { equal } = require("node:assert/strict");
require("node:test")("add", () => equal(require("tally").add(2, 3), require("digits").five));
`,
  });
}

test("npm: a workspace links to the copy's packages, and can be packed and installed", async ({
  banyan,
  model,
  project,
}) => {
  await workspace(banyan, "*");
  project.write({ "package.json": { name: "root", private: true, workspaces: ["packages/*"] } });
  await shell(banyan, "npm install");
  project.commit();

  const { further } = await expectTruthfulCopy(
    banyan,
    model,
    { ...SUITE, command: "npm test --workspace app" },
    bash("npm pack --workspace tally --pack-destination /tmp"),
    bash("tar -xOf /tmp/tally-1.0.0.tgz package/index.js"),
    bash("npm ci"),
  );

  expect(further[1]).toContain("a - b");
  expect(further[2]).toContain("added 3 packages");
});

test("pnpm: from its home folder, a workspace links to the copy's packages and spares the store", async ({
  banyan,
  model,
  project,
}) => {
  const home = banyan.home.path(".local/share/pnpm");
  cpSync(join(REPOSITORY, "node_modules/pnpm"), join(home, ".tools/pnpm"), { recursive: true });
  symlinkSync(".tools/pnpm/bin/pnpm.cjs", join(home, "pnpm"));
  banyan.env.PNPM_HOME = home;
  addToPath(banyan, ".local/share/pnpm");
  await workspace(banyan, "workspace:*");
  project.write({ "package.json": { private: true }, "pnpm-workspace.yaml": "packages: [packages/*]\n" });
  await shell(banyan, "pnpm install");
  project.commit();
  const command = "pnpm --recursive test";

  const { further } = await expectTruthfulCopy(
    banyan,
    model,
    { ...SUITE, command },
    // The installed file is a hard link into the store.
    bash(`echo 'exports.five = -1;' > packages/app/node_modules/digits/index.js && ${command}`),
    bash("pnpm install --frozen-lockfile"),
  );

  expect(further[0]).toMatch(SUITE.passed);
  expect(further[1]).toContain("Already up to date");
});
