import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type Banyan, expect, Folder, REPOSITORY, test } from "../support";

const PROFILE = join(REPOSITORY, "src-tauri/workspace/src/sandbox/bwrap.apparmor");
const OURS = "/etc/apparmor.d/banyan-bwrap";

/** A system for `scripts/allow-sandbox` to change. Its `apparmor_parser` only notes its arguments. */
function system(banyan: Banyan, { restricted = true, parserCode = 0 } = {}) {
  const { scratch } = banyan;
  scratch.write({
    "kernel/apparmor_restrict_unprivileged_userns": restricted ? "1\n" : "0\n",
    "bin/apparmor_parser": `#!/bin/sh\necho "$@" >> ${scratch.path("parsed")}\nexit ${parserCode}\n`,
    parsed: "",
  });
  chmodSync(scratch.path("bin/apparmor_parser"), 0o755);
  const profiles = new Folder(scratch.path("etc/apparmor.d"));
  const mounts = ["--bind", scratch.path("etc"), "/etc", "--bind", scratch.path("kernel"), "/proc/sys/kernel"];
  const env = { PATH: `${scratch.path("bin")}:${banyan.env.PATH}` };
  const script = join(REPOSITORY, "scripts/allow-sandbox");
  return {
    profiles,
    run: (word = PROFILE) =>
      banyan.program("bwrap", ["--dev-bind", "/", "/", ...mounts, script, word], { env }).ended(),
    parsed: () => scratch.read("parsed"),
  };
}

test("the profile is loaded where AppArmor restricts namespaces, and removed again", async ({ banyan }) => {
  const { profiles, run, parsed } = system(banyan);
  profiles.write({
    "disable/.keep": "",
    disabled: "profile bwrap /usr/bin/bwrap {\n}\n",
    "old.dpkg-old": "profile bwrap /usr/bin/bwrap {\n}\n",
    viewer: "# profile bwrap /usr/bin/bwrap {\nprofile viewer /usr/bin/viewer {\n  /usr/bin/bwrap Cx -> bwrap,\n}\n",
  });
  symlinkSync("../disabled", profiles.path("disable/disabled"));

  expect(await run()).toMatchObject({ code: 0, stderr: expect.stringContaining(`Adding ${OURS}`) });
  expect(profiles.read("banyan-bwrap")).toBe(readFileSync(PROFILE, "utf8"));
  expect(await run("--remove")).toMatchObject({ code: 0 });

  expect([profiles.has("banyan-bwrap"), parsed()]).toEqual([false, `--replace ${OURS}\n--remove ${OURS}\n`]);
});

test("a system that does not restrict namespaces is left alone", async ({ banyan }) => {
  const { profiles, run, parsed } = system(banyan, { restricted: false });
  expect([(await run()).code, profiles.has("banyan-bwrap"), parsed()]).toEqual([0, false, ""]);
});

test.for(["profile bwrap /usr/bin/bwrap flags=(attach_disconnected) {", "/{usr/,}bin/bwrap {"])(
  "the profile gives way to the system's own: %s",
  async (header, { banyan }) => {
    const { profiles, run, parsed } = system(banyan);
    await run();
    profiles.write({ theirs: `abi <abi/4.0>,\n${header}\n}\n` });

    expect((await run()).stderr).toContain("/etc/apparmor.d/theirs now covers bubblewrap");
    expect(await run()).toMatchObject({ code: 0, stderr: "" });

    expect([profiles.has("banyan-bwrap"), parsed()]).toEqual([false, `--replace ${OURS}\n--remove ${OURS}\n`]);
  },
);

test("a profile that AppArmor refuses does not stay", async ({ banyan }) => {
  const { profiles, run } = system(banyan, { parserCode: 1 });
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining("did not take the profile") });
  expect(profiles.has("banyan-bwrap")).toBe(false);
});
