import { agent, BACKGROUND, bash, edit, expect, read, test, write } from "../support";
import { BYPASS } from "./steps";

test("first requests stay small, and hold the facts of the project", async ({ banyan, model, project }) => {
  const folders = Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`package-${index}/index.js`, ""]));
  project.commit({ ...folders, "package.json": { scripts: { test: "vitest", lint: "biome" } }, "yarn.lock": "" });
  model.on("Begin", agent("explorer", "Look"), "Done.").on("Look", "Seen.");
  for (const id of ["anthropic/claude-sonnet-4-5", "openai/gpt-5.2"])
    await banyan.run("Begin", "--model", id, "--permission-mode", "auto");
  for (const [cue, limit] of [
    ["Begin", 20_000],
    ["Look", 8_000],
  ] as const) {
    const first = model.requestsTo(cue).filter(({ step }) => step === 0);
    expect(first).toHaveLength(2);
    for (const { raw, system } of first) {
      expect(Buffer.byteLength(raw)).toBeLessThanOrEqual(limit);
      expect(system).toContain("Node with yarn: `yarn run test`, `yarn run lint`");
    }
  }
});

test("an instruction file that is left out is named", async ({ banyan, model, project }) => {
  project.write({ "CLAUDE.md": "x".repeat(2 << 20) });
  model.on("Begin", "Done.");
  expect((await banyan.run("Begin")).stderr).toContain("CLAUDE.md was left out. The file is larger than 1 MB.");
});

test("a task's result holds its commands and its diff", async ({ banyan, model, project }) => {
  project.commit({ "port.txt": "80\n" });
  const report = "## Result\nAll tests pass.\n## Files changed\n- port.txt";
  model.always("Begin", agent("coder", "Move it", BACKGROUND), "Ok.");
  model.on(
    "Move it",
    read("port.txt"),
    edit("port.txt", "80", "8123"),
    bash("ls"),
    bash("sh -c 'echo 1 failed; exit 3' | tail"),
    report,
  );
  const client = await banyan.client();
  await client.complete("Begin");
  const { user } = model.requests.at(-1) ?? { user: "" };
  expect(user).toContain("Files changed: port.txt\n\nIts commands:\n[exit 3 in a pipe] sh -c");
  expect(user).toContain("| tail\n  > 1 failed\n\nIts diff:\n");
  expect(user).toContain("-80\n+8123\n\nIts changes (+1 -1) are in its own copy");
  expect(user).not.toContain("own account");
});

test("a task's diff leaves out the user's secrets, but not tracked code of such a name", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ ".gitignore": ".env\n", "secrets/load.py": "old\n" }).write({ "app/.env": "TOKEN=hunter2\n" });
  model.on("Begin", agent("coder", "Tidy up"), "Ok.");
  model.on("Tidy up", bash("rm app/.env .gitignore; echo renewed > secrets/load.py"), "Tidied.");
  await (await banyan.client()).complete("Begin", BYPASS);
  const { lastResult } = await model.request("Begin", 1);
  expect(lastResult).toContain("app/.env");
  expect(lastResult).toContain("-old\n+renewed");
  expect(lastResult).not.toContain("hunter2");
});

test("a long diff can be read whole, without what a rule hides, and a false account is marked", async ({
  banyan,
  model,
}) => {
  banyan.home.write({ ".claude/settings.json": { permissions: { deny: ["Read(*.pin)"] } } });
  const diffFile = ({ lastResult = "" }) => read(/are all in (.*):\n/.exec(lastResult)?.[1] ?? "no file was named");
  model.on("Begin", agent("coder", "Fill it"), diffFile, agent("coder", "Claim it", BACKGROUND), "Ok.", "Ok.");
  model.on(
    "Fill it",
    write("long.txt", `${"a line\n".repeat(1500)}the end\n`),
    bash("sh -c 'echo hun$0 > a.p$1' ter2 in"),
    "Filled.",
  );
  model.on("Claim it", "## Files changed\n- other.txt");
  const client = await banyan.client();
  await client.complete("Begin", BYPASS);
  const { results, raw, user } = model.requestsTo("Begin").at(-1) ?? { results: [] };
  expect(results.slice(0, 2).map((result) => result.includes("+the end"))).toEqual([false, true]);
  expect(results[0]).toContain("Files changed: a.pin, long.txt");
  expect(raw).not.toContain("hunter2");
  expect(user).toContain("Files changed: none\n\nIts own account of its changes differs: - other.txt");
});
