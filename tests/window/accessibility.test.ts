import axe from "axe-core";
import { type AppWindow, expect, test } from "../support";
import { busyWindow, visitViews } from "./views";

/** Only colours differ between the themes, so the second run checks only those. */
const CHECK = `return (async () => {
  const findings = [];
  for (const [theme, runOnly] of [["light"], ["dark", ["color-contrast", "link-in-text-block"]]]) {
    document.documentElement.dataset.theme = theme;
    for (const animation of document.getAnimations()) if (animation instanceof CSSTransition) animation.finish();
    const { violations } = await axe.run(document, { runOnly, resultTypes: ["violations"], preload: false });
    for (const { id, impact, nodes } of violations) {
      if (impact !== "serious" && impact !== "critical") continue;
      findings.push(...nodes.map(({ html, failureSummary }) => [theme, id, html, failureSummary].join(" | ")));
    }
  }
  return findings;
})()`;

const findings = (window: AppWindow) => window.driver.evaluate<string[]>(CHECK);

test("axe finds nothing serious on any screen or tab, in light or dark", async ({ banyan, model }) => {
  const found = new Map<string, string[]>();
  const first = await banyan.window([]);
  await first.shows("Welcome to Banyan");
  await first.driver.evaluate(axe.source);
  found.set("Welcome", await findings(first));
  const guarded = banyan.newProject("guarded").write({ ".claude/settings.json": { env: { DEBUG: "1" } } });
  await first.label("Folder path").fill(guarded.root);
  await first.press("Enter");
  await first.button("Trust this folder").appears();
  found.set("Trust", await findings(first));
  await first.kill();

  const window = await busyWindow(banyan, model);
  await window.driver.evaluate(axe.source);
  await visitViews(window, async (name) => void found.set(name, await findings(window)));

  expect([...found.keys()]).toEqual(expect.arrayContaining(["Session Team", "Subagent Rerun", "Settings General"]));
  expect([...found].flatMap(([name, all]) => all.map((finding) => `${name} | ${finding}`))).toEqual([]);
});
