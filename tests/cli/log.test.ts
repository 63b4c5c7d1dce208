import { chmodSync, statSync } from "node:fs";
import { type Banyan, bash, expect, fail, test } from "../support";
import { send } from "../window/steps";

const WARNING = "did not give its PATH";

/** A login shell that fails, in a folder that is named like the key, so that the warning about it quotes the key. */
function breakLoginShell(banyan: Banyan) {
  const shell = `${banyan.env.ANTHROPIC_API_KEY}/sh`;
  banyan.home.write({ [shell]: "#!/bin/sh\nexit 1\n" });
  chmodSync(banyan.home.path(shell), 0o755);
  banyan.env.SHELL = banyan.home.path(shell);
}

test("a warning reaches the terminal and the log that the doctor names, without the key", async ({ banyan, model }) => {
  model.on("Begin", bash("pwd"), "Done.");
  expect((await banyan.cli(["doctor"])).stdout).toContain(banyan.data.path("banyan.log"));
  expect(banyan.data.has("banyan.log")).toBe(false);

  breakLoginShell(banyan);
  const { stderr } = await banyan.run("Begin");
  for (const text of [stderr, banyan.data.read("banyan.log")]) expect(text).toContain(`/[hidden]/sh ${WARNING}`);
  expect(statSync(banyan.data.path("banyan.log")).mode & 0o777).toBe(0o600);
});

test("a warning reaches the window, and the same log", async ({ banyan, model }) => {
  model.on("Begin", bash("pwd"), "Done.");
  breakLoginShell(banyan);
  const window = await banyan.window();
  await send(window, "Begin");
  await window.role("alert").having(WARNING).appears();
  expect(banyan.data.read("banyan.log")).toContain(WARNING);
});

test("settings that are off are named even if the first request fails", async ({ banyan, model, project }) => {
  project.write({ ".claude/settings.json": { env: { ANTHROPIC_CUSTOM_HEADERS: "X-Team: shop" } } });
  model.on("Begin", fail(400, "X-Team is missing"));
  const { code, stderr } = await banyan.run("Begin");
  expect([code, stderr]).toEqual([1, expect.stringContaining("settings.json is not trusted")]);
});

test("they are also named if the session cannot start", async ({ banyan, project }) => {
  project.write({ ".claude/settings.json": { env: { ANTHROPIC_CUSTOM_HEADERS: "X-Team: shop" } } });
  const { code, stderr } = await banyan.run("Begin", "--agent", "nonesuch");
  expect([code, stderr]).toEqual([1, expect.stringContaining("settings.json is not trusted")]);
});
