import { containing } from "../review/steps";
import { bash, expect, test } from "../support";
import { lead } from "./steps";

const deny = (...rules: string[]) => ({ ".claude/settings.json": { permissions: { deny: rules } } });

test("a commit of everything leaves a denied, tracked folder as it is", async ({ banyan, model, project }) => {
  project.commit({ ...deny("Read(./secrets/**)"), "secrets/key": "needle" }).write({ "README.md": "# New\n" });
  const turn = lead(model, bash("git status --short; git commit -qam x"));
  await banyan.run(turn.prompt, "--allowedTools", "Bash");
  expect(await turn.results()).toEqual([" M README.md"]);
  expect([project.git("show", "--name-only", "--format="), project.git("status", "--short")]).toEqual([
    "README.md\n",
    "",
  ]);
});

test("a denied, ignored file makes no reading command ask", async ({ banyan, model, project }) => {
  project
    .commit({ ...deny("Read(./.env)"), ".gitignore": ".env\n" })
    .write({ ".env": "needle", "README.md": "# New\n" });
  const turn = lead(model, bash("git diff"), bash("grep -rs needle ."));
  await banyan.run(turn.prompt);
  expect(await turn.results()).toEqual([containing("+# New"), "[Exit code 2]"]);
});

test("a failure that a deny rule causes names the rule", async ({ banyan, model, project }) => {
  project.commit({ ...deny("Read(./node_modules/**)", "Read(./.git/**)"), ".gitignore": "node_modules\n" });
  project.write({ "node_modules/a/index.js": "" });
  const turn = lead(model, bash(`node -e 'require("a")' 2>&1 | grep Error`), bash("git log"));
  await banyan.run(turn.prompt, "--permission-mode", "auto");
  expect(await turn.results()).toEqual(["Read(./node_modules/**)", "Read(./.git/**)"].map(containing));
});
