import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type Banyan, bash, expect, hold, test } from "../support";
import { expectTruthfulCopy, inCopy, installRust, shell } from "./steps";

const PASSED = /test result: ok\. 1 passed/;

const manifest = (name: string) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
const library = (sum: string) => `pub fn add(a: i32, b: i32) -> i32 { ${sum} }
#[test]
fn adds() { assert_eq!(add(2, 3), digits::FIVE); }
`;

/** Fetches the crate `digits` into ~/.cargo, from a mirror that is gone afterwards. */
async function fetchDependency(banyan: Banyan): Promise<void> {
  banyan.scratch.write({
    "digits-1.0.0/Cargo.toml": manifest("digits"),
    "digits-1.0.0/src/lib.rs": "pub const FIVE: i32 = 5;\n",
  });
  execFileSync("tar", ["-czf", "digits.crate", "digits-1.0.0"], { cwd: banyan.scratch.root });
  const crate = readFileSync(banyan.scratch.path("digits.crate"));
  const cksum = createHash("sha256").update(crate).digest("hex");
  const mirror = createServer(({ url }, response) => response.end(files[url ?? ""]));
  await once(mirror.listen(0, "127.0.0.1"), "listening");
  const address = `http://127.0.0.1:${(mirror.address() as AddressInfo).port}`;
  const files: Record<string, string | Buffer> = {
    "/config.json": JSON.stringify({ dl: address }),
    "/di/gi/digits": JSON.stringify({ name: "digits", vers: "1.0.0", deps: [], features: {}, cksum }),
    "/digits/1.0.0/download": crate,
  };
  const source = `[source.mirror]\nregistry = "sparse+${address}/"\n`;
  banyan.home.write({ ".cargo/config.toml": `[source.crates-io]\nreplace-with = "mirror"\n${source}` });
  await shell(banyan, "cargo fetch").finally(() => mirror.close());
}

async function cargoProject(banyan: Banyan): Promise<void> {
  installRust(banyan);
  banyan.project.write({
    ".gitignore": "/target\n",
    "Cargo.toml": `${manifest("tally")}[dependencies]\ndigits = "1"\n`,
    "src/lib.rs": library("a + b"),
  });
  await fetchDependency(banyan);
  banyan.project.commit();
}

test("Cargo: with rustup in the home folder, a warm test stays warm in a copy", async ({ banyan, model }) => {
  await cargoProject(banyan);

  const { first } = await expectTruthfulCopy(banyan, model, {
    command: "cargo test",
    mistake: ["src/lib.rs", "a + b", "a - b"],
    passed: PASSED,
    failed: /left: -1/,
  });

  expect(first).not.toContain("Compiling");
});

test("Cargo: what the user builds later does not pass for the copy's build", async ({ banyan, model, project }) => {
  await cargoProject(banyan);
  await shell(banyan, "cargo test");
  const afterTheUser = hold(bash("cargo test"));
  const working = inCopy(banyan, model, [bash("ls target/debug/deps"), afterTheUser]);
  await afterTheUser.reached();

  project.write({ "src/lib.rs": library("a * b") });
  expect(await shell(banyan, "! cargo test")).toContain("left: 6");
  afterTheUser.release();

  const { results } = await working;
  expect(results[1]).toMatch(PASSED);
  expect(results[1]).not.toContain("Compiling digits");
  expect(await shell(banyan, "! cargo test")).toContain("left: 6");
});
