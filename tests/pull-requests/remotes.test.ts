import { containing, finishedTask } from "../review/steps";
import { type Banyan, expect, type ScriptedModel, until } from "../support";
import { serveSsh } from "../workers/machines";
import { GITHUB, TOKEN, UNNAMED } from "./host";
import { BRANCH, executable, onGitHub, PAGE, pathWithoutPrograms, SHOP, signInToGh, subjects, test } from "./steps";

async function task(banyan: Banyan, model: ScriptedModel) {
  const { id, tasks } = await finishedTask(banyan, model, "echo new > b.txt && git add -A && git commit -qm 'Add b'");
  const stage = async () => (await banyan.json<{ review: string }>("tasks", "show", id)).review;
  return { id, stage, publish: (...more: string[]) => tasks("accept", "--pull-request", ...more) };
}

const failure = (words: string) => ({ code: 1, stdout: "", stderr: containing(words) });

test("without a remote it says so, and a remote that is a folder gets the branch", async ({ banyan, model, host }) => {
  const { publish, stage } = await task(banyan, model);
  expect(await publish()).toMatchObject(failure("has no remote"));
  host.add(SHOP, "backup", host.folder(SHOP));
  expect(await publish("--remote", "nope")).toMatchObject(failure("no remote named nope"));
  expect(await publish("--branch", "a..b")).toMatchObject(failure("not a valid branch name"));
  expect(await publish("--branch", "main")).toMatchObject(failure("has a branch main already"));
  expect(await publish("--base", "nope")).toMatchObject(failure("refs/heads/nope"));
  expect(await publish()).toMatchObject({ code: 0, stdout: "", stderr: containing("names no host") });
  expect([subjects(host), await stage()]).toEqual([["Add b"], "branched"]);
});

test("a fork's branch is offered to the original, which need not have been fetched", async ({
  banyan,
  model,
  project,
  host,
}) => {
  host.add("me/shop", "origin", `https://${GITHUB}/me/shop.git`);
  host.add(SHOP, "upstream", `https://${GITHUB}/${SHOP}.git`);
  project.git("update-ref", "-d", "refs/remotes/upstream/main");
  signInToGh(banyan);
  // A stranger's pull request from a branch of the same name is not this one.
  host.add("other/shop", "other", `https://${GITHUB}/other/shop.git`);
  host.open({ source: "other/shop", target: SHOP, branch: BRANCH, base: "main" });
  const { publish } = await task(banyan, model);
  expect(await publish()).toMatchObject({ code: 0, stderr: containing("Opened pull request #413.") });
  expect(host.pulls[1]).toMatchObject({ source: "me/shop", target: SHOP, branch: BRANCH, base: "main" });
  expect([subjects(host, BRANCH, "me/shop"), host.git(SHOP, "branch")]).toEqual([["Add b"], "* main"]);
});

test("without gh the compare page is printed, and gh later finds what was opened there", async ({
  banyan,
  model,
  host,
}) => {
  onGitHub(banyan, host);
  const { id, publish } = await task(banyan, model);
  const env = { PATH: pathWithoutPrograms(banyan), SHELL: undefined };
  const pushed = await banyan.cli(["tasks", "accept", id, "--pull-request"], { env });
  expect(pushed).toMatchObject({ code: 0, stderr: containing("found no gh") });
  const { origin, pathname, searchParams } = new URL(pushed.stdout);
  expect(origin + pathname).toBe(`https://${GITHUB}/${SHOP}/compare/main...${BRANCH}`);
  expect(Object.fromEntries(searchParams)).toEqual({ expand: "1", title: "A job", body: containing("`b.txt`") });

  host.open({ source: SHOP, target: SHOP, branch: BRANCH, base: "main" });
  expect(await publish()).toMatchObject({ code: 0, stdout: `${PAGE}\n`, stderr: containing("has the changes") });
  expect([host.pulls.length, subjects(host)]).toEqual([1, ["Add b"]]);
});

test("a host that gh is not signed in to gets no token, and can be tried again", async ({ banyan, model, host }) => {
  host.add(SHOP, "origin", `https://${UNNAMED}/${SHOP}.git`);
  executable(banyan, `${host.folder(SHOP)}/hooks/post-receive`, `echo "Visit https://${UNNAMED}/new?from=here"`);
  const { id, publish } = await task(banyan, model);
  const env = { GH_ENTERPRISE_TOKEN: "dummy-token-for-another-host", GITLAB_TOKEN: "dummy-token-for-another-host" };
  const pushed = await banyan.cli(["tasks", "accept", id, "--pull-request"], { env });
  expect(pushed).toMatchObject({ stdout: `https://${UNNAMED}/new?from=here\n`, stderr: containing("signed in to") });
  expect(host.calls).toEqual([]);

  signInToGh(banyan, UNNAMED);
  expect(await publish()).toMatchObject({ code: 0, stdout: `https://${UNNAMED}/${SHOP}/pull/412\n` });
});

test("a push that the remote rejects leaves the review as it was, with its commits", async ({
  banyan,
  model,
  host,
}) => {
  onGitHub(banyan, host);
  executable(
    banyan,
    `${host.folder(SHOP)}/hooks/update`,
    'case $1 in */feature/*) ;; *) echo "Use feature/"; exit 1; esac',
  );
  const { publish, stage } = await task(banyan, model);
  expect(await publish()).toMatchObject(failure("remote: Use feature/"));
  expect([await stage(), host.pulls]).toEqual(["awaiting", []]);
  expect(await publish("--branch", "feature/b")).toMatchObject({ code: 0 });
  expect(subjects(host, "feature/b")).toEqual(["Add b"]);
});

test("a password is never asked for at the terminal, and the user's credential helper serves", async ({
  banyan,
  model,
  project,
  host,
}) => {
  onGitHub(banyan, host);
  host.isPrivate = true;
  const { id, publish } = await task(banyan, model);
  const terminal = banyan.terminal(["tasks", "accept", id, "--pull-request"]);
  await terminal.shows("Git could not sign in");
  expect((await terminal.ended()).code).toBe(1);

  const helper = `!f() { echo username=me; echo password=${TOKEN}; }; f`;
  project.git("config", "credential.helper", helper);
  expect(await publish()).toMatchObject(failure("not trusted: credential.helper"));
  project.git("config", "--unset", "credential.helper");
  project.git("config", "--global", "credential.helper", helper);
  expect(await publish()).toMatchObject({ code: 0, stdout: `${PAGE}\n` });
});

test("ssh never asks at the terminal, and its alias leads to the host's page", async ({ banyan, model, project }) => {
  const { port } = new URL((await serveSsh(banyan, banyan)).address);
  const { scratch } = banyan;
  const [settings, knownHosts] = [scratch.read("ssh_config"), scratch.read("known_hosts")];
  scratch.write({ ssh_config: `${settings}Host work\nHostName 127.0.0.1\nPort ${port}\n` });
  project.git("clone", "--quiet", "--bare", ".", banyan.home.path(`${SHOP}.git`));
  project.git("remote", "add", "origin", `work:${SHOP}.git`);
  const { id, publish } = await task(banyan, model);
  async function expectRefusal(words: string) {
    const terminal = banyan.terminal(["tasks", "accept", id, "--pull-request"]);
    await terminal.shows(words);
    expect([(await terminal.ended()).code, terminal.text]).toEqual([1, containing("answers no prompts")]);
  }
  const changePassphrase = (from: string, to: string) =>
    banyan.program("ssh-keygen", ["-p", "-P", from, "-N", to, "-f", scratch.path("user_key")]).ended();

  scratch.write({ known_hosts: "" });
  await expectRefusal("Host key verification failed");
  scratch.write({ known_hosts: knownHosts });
  await changePassphrase("", "a passphrase");
  await expectRefusal("Permission denied");
  await changePassphrase("a passphrase", "");
  expect((await publish()).stdout).toContain(`https://127.0.0.1/${SHOP}/compare/main...${BRANCH}?`);
});

test("git's pre-push hook runs only when the user says so", async ({ banyan, model, project, host }) => {
  onGitHub(banyan, host);
  executable(banyan, project.path(".git/hooks/pre-push"), "echo Lint fails; exit 1");
  const { publish } = await task(banyan, model);
  expect(await publish()).toMatchObject(failure("--run-hooks or --no-verify"));
  expect(await publish("--run-hooks")).toMatchObject(failure("Lint fails"));
  expect(await publish("--no-verify")).toMatchObject({ code: 0 });
});

for (const [moment, marker] of [
  ["the remote has taken the push", "git-receive-pack"],
  ["the host is asked for its pull requests", "PullRequestList"],
  ["the host has opened the pull request", "PullRequestCreate"],
] as const) {
  test(`killed when ${moment}, the same command completes it once`, async ({ banyan, model, host }) => {
    onGitHub(banyan, host);
    const { id, publish, stage } = await task(banyan, model);
    let isReached = false;
    host.after = ({ method, url, body }) => {
      isReached = method === "POST" && (url.pathname + body).includes(marker);
      return isReached && new Promise(() => {});
    };
    const first = banyan.spawn(["tasks", "accept", id, "--pull-request"]);
    await until("that moment", () => isReached);
    await first.kill();
    await banyan.noStrays();
    const head = host.head({ source: SHOP, branch: BRANCH });
    host.after = () => {};

    expect(await publish()).toMatchObject({ code: 0, stdout: `${PAGE}\n` });
    expect([host.head(host.pull), await stage()]).toEqual([head, "branched"]);
  });
}
