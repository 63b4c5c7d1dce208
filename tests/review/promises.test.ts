import { symlinkSync } from "node:fs";
import { hook } from "../engine/steps";
import { type Banyan, bash, CLI, Client, call, expect, read, test, write } from "../support";
import { APPARMOR, BYPASS, containing, delegate, otherBubblewrap, script } from "./steps";

const SECRET = "tangerine-4471";
const DENY = { ".claude/settings.json": { permissions: { deny: ["Read(./private/**)"] } } };

/** A worker on a machine whose bubblewrap runs `prelude` first. */
function withOtherBubblewrap(banyan: Banyan, prelude: string, ...args: string[]) {
  const { program, mounts } = otherBubblewrap(banyan, prelude);
  return banyan.program(program, [...mounts, CLI, ...args]);
}

const NO_SANDBOX = "echo 'user namespaces are off' >&2; exit 1";
const VANDALISM = "echo built > out && rm README.md && git add -A && git commit -qm mine";

test("a read-only agent's shell writes to an overlay that lasts for its run", async ({ banyan, model, project }) => {
  const head = project.git("rev-parse", "HEAD");
  const job = script(model, "verification", [bash(VANDALISM), bash(`cat ${project.path("out")}`)], {});
  const client = await banyan.client();
  const task = await delegate(client, job.prompt, BYPASS);

  expect((await job.results())[1]).toContain("built");
  expect((await model.request(job.cue, 0)).user).toContain("is discarded");
  expect([project.git("status", "--short"), project.git("rev-parse", "HEAD")]).toEqual(["", head]);
  expect(task.files_changed).toEqual([]);
  await expect.poll(() => client.review("DiskUse")).toMatchObject({ copies: 0 });
});

test("a read-only agent in a linked worktree cannot move its branch", async ({ banyan, model, project }) => {
  const linked = banyan.scratch.path("linked");
  project.git("worktree", "add", "--quiet", linked);
  const before = project.git("for-each-ref");
  const job = script(model, "verification", [bash(`${VANDALISM} && echo committed`)], {});
  await delegate(await banyan.client([], { cwd: linked }), job.prompt, BYPASS);
  expect((await job.results())[0]).toContain("committed");
  expect(project.git("for-each-ref")).toBe(before);
});

test("without overlays, a read-only agent's shell gets a throwaway copy", async ({ banyan, model, project }) => {
  // An overlay cannot keep its writes on another.
  const onOverlay = ["--overlay-src", banyan.data.root, "--tmp-overlay", banyan.data.root];
  const steps = [bash("git log -1 --format=%s"), bash(VANDALISM), bash(`cat ${project.path("out")}`)];
  const job = script(model, "verification", steps, {});
  const client = new Client(
    banyan.program("bwrap", ["--dev-bind", "/", "/", ...onOverlay, CLI, "worker"]),
    project.root,
  );
  await delegate(client, job.prompt, BYPASS);
  expect(await job.results()).toEqual(["Update", "[No output]", "built"]);
  expect(project.git("status", "--short")).toBe("");
  await expect.poll(() => client.review("DiskUse")).toMatchObject({ copies: 0 });
});

test("an isolated agent cannot change the main checkout, sealed or not", async ({ banyan, model, project }) => {
  symlinkSync(project.root, project.path("back"));
  project.commit();
  const refs = project.git("for-each-ref");
  const attempt = `touch ${project.path("x")}; touch back/y; git -C ${project.root} branch stray`;
  const steps = [bash(attempt), bash(attempt, { dangerouslyDisableSandbox: true }), write("back/z", "1")];
  const job = script(model, "coder", steps);
  await delegate(await banyan.client(), job.prompt, BYPASS);
  expect(await job.results()).toEqual(["[No output]", "already exists", "main checkout"].map(containing));
  expect([project.git("status", "--short"), project.git("for-each-ref")]).toEqual(["", refs]);
});

test("a sealed command has no network, no credentials and nowhere else to write", async ({ banyan, model }) => {
  banyan.home.write({ ".ssh/id_test": SECRET });
  const connect = `exec 3<>/dev/tcp/127.0.0.1/${new URL(model.url).port} && echo reached$((1+1))`;
  const job = script(model, "coder", [
    bash(connect),
    bash(`cat ~/.ssh/id_test; touch ~/litter; ls ${banyan.data.root}`),
    bash(connect, { dangerouslyDisableSandbox: true }),
  ]);
  await delegate(await banyan.client(), job.prompt, BYPASS);
  const [sealed, home, open] = await job.results();
  expect([sealed?.includes("reached2"), open?.includes("reached2")]).toEqual([false, true]);
  expect(home).not.toMatch(new RegExp(`${SECRET}|\\.db`));
  expect(banyan.home.has("litter")).toBe(false);
});

for (const [who, type, input] of [
  ["an agent in place", "coder", {}],
  ["a read-only agent", "verification", {}],
  ["an isolated agent", "coder", { isolation: "worktree" }],
] as const) {
  test(`a path denied to Read stays unread by ${who}`, async ({ banyan, model, project }) => {
    project.commit(DENY).write({ "private/key": `${SECRET}\n`, "open.txt": "tangerine-free\n" });
    symlinkSync("private/key", project.path("link"));
    const client = await banyan.client();
    // The snapshot that this takes holds the file too.
    model.on("Warm up", bash("touch warm"), "Warm.");
    await client.complete("Warm up", BYPASS);
    model.on("Explain", "I cannot.");
    await client.complete("Explain @private/key, @link and @private/", BYPASS);
    const indirect = (root: string) => `cd ${root} && find . -type f -o -type l | xargs grep -ash tangerine`;
    const steps = [
      read("private/key"),
      read("link"),
      call("Grep", { pattern: "tangerine", output_mode: "content" }),
      call("Glob", { pattern: "**/k*" }),
      bash(indirect(".")),
      bash(indirect(project.root)),
      bash(indirect(banyan.data.root)),
    ];
    const job = script(model, type, steps, input);
    await delegate(client, job.prompt, BYPASS);

    const results = await job.results();
    expect(results.slice(4, 6)).toEqual(["tangerine-free", "tangerine-free"].map(containing));
    expect(results[3]).not.toContain("private/key");
    expect(model.requests.filter(({ raw }) => raw.includes(SECRET))).toEqual([]);
  });
}

test("without a sandbox, each covered command is asked even in bypass mode", async ({ banyan, model, project }) => {
  const client = new Client(withOtherBubblewrap(banyan, NO_SANDBOX, "worker"), project.root);
  expect(await client.review("SandboxProblem")).toContain("user namespaces are off");
  const expectAsked = async (type: string, input: Record<string, string>, risk: string) => {
    const session = await client.start(script(model, type, [bash("touch x")], input).prompt, BYPASS);
    const request = await client.asked({ session: session.id });
    expect(request.ask).toMatchObject({ reason: expect.stringContaining(risk), rules: [] });
    await request.deny();
    await client.idle(session);
  };
  await expectAsked("verification", {}, "changing the project");
  await expectAsked("coder", { isolation: "worktree" }, "changing the main checkout");
  project.write({ ...DENY, "private/key": SECRET });
  await expectAsked("coder", {}, "denied to Read");
  expect(project.has("x")).toBe(false);
});

test("without a sandbox and with nobody to ask, such a command is refused", async ({ banyan, model, project }) => {
  const job = script(model, "verification", [bash("touch x")], {});
  await withOtherBubblewrap(banyan, APPARMOR, "run", job.prompt, "--permission-mode", "bypassPermissions").ended();
  expect((await job.results())[0]).toMatch(/nobody is there to ask.*sandbox cannot start.*AppArmor/s);
  expect((await withOtherBubblewrap(banyan, APPARMOR, "doctor").ended()).stdout).toMatch(
    /cannot be sandboxed.*userns,/s,
  );
  expect(project.has("x")).toBe(false);
});

test("without a sandbox, auto asks about commands and says why", async ({ banyan, model, project }) => {
  const client = new Client(withOtherBubblewrap(banyan, NO_SANDBOX, "worker"), project.root);
  model.on("Build it", write("a", "1"), bash("make"), "Built.");
  await client.start("Build it", { mode: "auto" });
  expect((await client.asked()).ask).toMatchObject({ subject: "make", reason: containing("user namespaces are off") });
});

test("without a sandbox, a hook that should have tested a copy says that it did not", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ "check.sh": "exit 0\n" });
  hook(banyan.home, { SubagentStop: ["", "sh check.sh"] });
  const client = new Client(withOtherBubblewrap(banyan, NO_SANDBOX, "worker"), project.root);
  await delegate(client, script(model, "coder", [write("a.txt", "x")]).prompt);
  expect(client.events("hook_ran")[0]?.body.hook.text).toContain("ran in the user's checkout");
});
