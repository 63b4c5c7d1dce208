import { chmodSync } from "node:fs";
import { APPARMOR, otherBubblewrap } from "../review/steps";
import { APP, type AppWindow, call, expect, test, until } from "../support";
import { choose, request, send } from "../window/steps";
import { GUARD, hooks } from "./steps";

const SETTINGS = ".claude/settings.json";
const dialog = (window: AppWindow) => window.css("dialog.dialog");

async function openPermissions(window: AppWindow) {
  await window.button("Settings").click();
  await window.role("tab", "Permissions").click();
}

test("the Permissions page explains and removes rules, hosts and trust", async ({ banyan, project }) => {
  const allow = ["Bash(cargo test *)", "Network(registries)", "Network(*.docs.test)", "Bash(echo <b>hi</b>)"];
  banyan.home.write({ [SETTINGS]: { permissions: { deny: ["Read(.env)"], ask: ["Bash(git push:*)"], allow } } });
  project.write({ [SETTINGS]: { hooks: hooks("PreToolUse", "Bash", GUARD), env: { RUST_LOG: "debug" } } });
  await banyan.cli(["trust"]);
  const window = await banyan.window();
  await openPermissions(window);
  await window.shows("The sandbox works");
  await window.role("article", "Read(.env)").shows("Agents may never read .env.");
  await window.role("region", "Hosts").shows("connect to the package registries");
  await window.role("article", "Bash(echo <b>hi</b>)").appears();
  await window.screenshot("permissions");

  await window.role("article", "Network(*.docs.test)").button("Remove…").click();
  await dialog(window).button("Remove").click();
  await window.hides("Network(*.docs.test)");
  expect(banyan.home.read(SETTINGS)).not.toContain("docs.test");

  const variable = window.role("article", "RUST_LOG=debug");
  await variable.button("Turn off").click();
  await variable.button("Trust").appears();
  await window.screenshot("permissions-trust");
  expect((await banyan.cli(["doctor"])).stdout).toMatch(/which are off:\n.*RUST_LOG\n\n/);
  await window.button("Withdraw trust").click();
  await window.shows("project is not trusted");
});

test("the Permissions page says why the sandbox does not work, and how to mend it", async ({ banyan }) => {
  const { program, mounts } = otherBubblewrap(banyan, APPARMOR);
  const binary = banyan.scratch.path("app");
  banyan.scratch.write({ app: `#!/bin/sh\nexec ${program} ${mounts.join(" ")} --argv0 "$0" ${APP} "$@"\n` });
  chmodSync(binary, 0o755);
  const window = await banyan.window(undefined, { binary });
  await openPermissions(window);
  await window.role("region", "Sandbox").shows(/does not work here.*AppArmor/s);
  await window.screenshot("permissions-no-sandbox");
});

test("a plain clone opens with no question, can be trusted all the same, and follows the terminal", async ({
  banyan,
}) => {
  const window = await banyan.window();
  await openPermissions(window);
  await window.shows("project asks for nothing");
  await window.button("Trust this folder…").click();
  await dialog(window).button("Trust this folder").click();
  await window.shows("project is trusted");
  await banyan.cli(["trust", "--revoke"]);
  await window.shows("project asks for nothing");
});

test("only what changed is asked about, and closing the dialog decides nothing", async ({ banyan, project }) => {
  const guard = (command: string) => ({
    [SETTINGS]: { hooks: hooks("PreToolUse", "Bash", command), env: { KEPT: 1 } },
  });
  project.write(guard("./guard"));
  await banyan.cli(["trust"]);
  project.write(guard("./other-guard"));
  const window = await banyan.window();
  await window.button("See what it asks for…").click();
  await dialog(window).shows("./other-guard");
  expect(await dialog(window).read()).not.toContain("KEPT");
  await window.screenshot("permissions-changed");
  await window.press("Escape");
  await window.button("See what it asks for…").click();
  await window.button("Leave them off").click();
  await window.hides("need your trust");
});

test("a new session is in Auto, the last choice is remembered, and a plan can lead back", async ({ banyan, model }) => {
  const first = await banyan.window(undefined, { keepsMode: true });
  await choose(first, "Auto", "Plan first");
  await until("the choice to be stored", () => banyan.data.has("mode.json"));
  await first.kill();

  model.on("Plan it", call("ExitPlanMode", { plan: "1. Move the parser" }), "Starting now.");
  const window = await banyan.window(undefined, { keepsMode: true });
  await window.button("Plan first").appears();
  await send(window, "Plan it");
  await request(window).button("Approve and go on in Auto").appears();
  await window.screenshot("permissions-plan");
  await request(window).button("Approve and go on in Auto").click();
  await window.button("Auto").appears();
});
