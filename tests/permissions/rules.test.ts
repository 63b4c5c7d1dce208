import { bash, type Client, expect, test } from "../support";
import { waiting } from "./steps";

const [SHARED, LOCAL] = [".claude/settings.json", ".claude/settings.local.json"];
const rulesOf = (client: Client) => client.setup("Rules", { project: client.project });

async function remove(client: Client, text: string) {
  const rule = (await rulesOf(client)).find((rule) => rule.text === text);
  if (!rule) throw new Error(`${text} is not listed.`);
  await client.setup("RemoveRule", { project: client.project, rule });
  return rule;
}

test("the rules in force are listed with their files, and removed from them", async ({ banyan, project }) => {
  const mine = (deny: string) =>
    `\ufeff{\r\n\t"model": "opus",\r\n\t"permissions": {\r\n\t\t"deny": ${deny}\r\n\t}\r\n}\r\n`;
  banyan.home.write({ [SHARED]: mine('" Read(.env) "') });
  project.write({ [SHARED]: { permissions: { allow: ["Bash(make)"], ask: ["Bash(git push:*)"], deny: ["Edit("] } } });
  const client = await banyan.client();
  expect(await rulesOf(client)).toMatchObject([
    { effect: "deny", subject: "read", pattern: ".env", file: banyan.home.path(SHARED) },
    { effect: "ask", subject: "command_prefix", pattern: "git push", file: project.path(SHARED) },
    { effect: "ask", text: "Edit(", subject: "tool", pattern: "Edit" },
  ]);

  const rule = await remove(client, "Read(.env)");
  await remove(client, "Edit(");
  expect(banyan.home.read(SHARED)).toBe(mine("[]"));
  expect((await rulesOf(client)).map(({ text }) => text)).toEqual(["Bash(git push:*)"]);
  await expect(client.setup("RemoveRule", { project: project.root, rule })).rejects.toThrow("no longer has");
});

test("a removed approval is asked about again, and the folder cannot bring it back", async ({
  banyan,
  model,
  project,
}) => {
  model.on("Begin", bash("touch made"), "Done.");
  const client = await banyan.client();
  const session = await client.start("Begin");
  await (await client.asked("lead")).allow("always");
  await client.idle(session);
  const approved = project.read(LOCAL);
  expect(await remove(client, "Bash(touch made)")).toMatchObject({ effect: "allow", file: project.path(LOCAL) });

  project.write({ [LOCAL]: approved });
  const { id } = await client.start("Begin");
  await client.asked({ session: id });
});

test("Claude Code's lists of domains are rules, and a project's allowed ones need trust", async ({
  banyan,
  project,
}) => {
  const network = { allowedDomains: ["*.docs.test", "api.shop.test"], deniedDomains: ["ads.test"] };
  project.write({ [SHARED]: { sandbox: { network } } });
  const client = await banyan.client();
  expect(await rulesOf(client)).toMatchObject([{ effect: "deny", text: "Network(ads.test)", subject: "host" }]);
  expect(await waiting(client)).toEqual(["Network(*.docs.test)", "Network(api.shop.test)"]);

  await client.trust();
  await remove(client, "Network(*.docs.test)");
  expect(JSON.parse(project.read(SHARED)).sandbox.network).toEqual({ ...network, allowedDomains: ["api.shop.test"] });
  expect((await rulesOf(client)).map(({ pattern }) => pattern)).toEqual(["ads.test", "api.shop.test"]);
});
