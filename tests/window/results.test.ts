import { bash, call, expect, shaped, test } from "../support";
import { leadIsIdle, send, transcript } from "./steps";

test("a command's colours and a patch's files are drawn", async ({ banyan, model, project }) => {
  project.commit({ "a.txt": "one\ntwo\n" });
  banyan.home.write({ ".claude/settings.json": { permissions: { allow: ["Bash", "Edit"] } } });
  banyan.env.ANTHROPIC_MODEL = "openai/gpt-5.2";
  const input = "*** Begin Patch\n*** Update File: a.txt\n@@\n-two\n+three\n*** Add File: b.txt\n+new\n*** End Patch";
  const report = String.raw`printf '\e[32m1 passed\e[0m\n\e[1;31m1 failed\e[0m at a.txt:2\n'; exit 1`;
  model.on("Mend it", call("apply_patch", { input }), bash(report), "One test fails.");
  const window = await banyan.window();
  await send(window, "Mend it");
  await transcript(window).shows("One test fails.");
  await window.css("[data-tool=apply_patch]").shows("a.txt, b.txt");
  await window.css("[data-tool=apply_patch]").shows("three");
  const colours = await window
    .css(".terminal")
    .evaluate(`return [...element.querySelectorAll("span[style]")].map((it) => [it.textContent, it.style.color]);`);
  expect(colours).toEqual([
    ["1 passed", "var(--accent)"],
    ["1 failed", "var(--bad)"],
  ]);
  expect((await model.request("Mend it", 2)).lastResult).toBe("1 passed\n1 failed at a.txt:2\n[Exit code 1]");
  await window.screenshot("colours-and-patch");
});

test("a switch that would throw away a large cache asks first", async ({ banyan, model }) => {
  model.on("Study it", shaped("Studied.", { usage: { input: 10, cache_read: 90_000 } }));
  const window = await banyan.window();
  await send(window, "Study it");
  await transcript(window).shows("Studied.");
  await leadIsIdle(window);
  await send(window, "/model anthropic/claude-haiku-4-5");
  await window.role("dialog").shows("at full price");
  await window.screenshot("cache-warning");
  await window.button("Cancel").click();
  await send(window, "/model anthropic/claude-opus-4-5");
  await window.button("Switch").click();
  await transcript(window).shows("claude-opus-4-5");
  expect(await transcript(window).read()).not.toContain("haiku");

  // Nothing is cached for the new model.
  await send(window, "/model anthropic/claude-haiku-4-5");
  await transcript(window).shows("claude-haiku-4-5");
});
