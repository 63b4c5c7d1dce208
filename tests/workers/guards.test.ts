import { containing, delegate, script } from "../review/steps";
import { agent, BACKGROUND, bash, expect, hold, read, until, write } from "../support";
import { addHost, REMOTE, story, test } from "./machines";

const guard = (matcher: string, command = "echo Not here >&2; exit 2") => ({
  hooks: { PreToolUse: [{ matcher, hooks: [{ type: "command", command }] }] },
});

test.for(["settings", "plugin"])(
  "an agent does not leave the tool hooks of the user's %s behind, unless the user lets it",
  async (origin, { banyan, host, model }) => {
    const build = await addHost(banyan, host);
    const plugin_folders = origin === "plugin" ? [banyan.home.path("kit")] : [];
    banyan.settings({ plugin_folders, workers: { hosts: { build } } });
    banyan.home.write({
      [origin === "plugin" ? "kit/hooks/hooks.json" : ".claude/settings.json"]: guard("Write"),
      "kit/.claude-plugin/plugin.json": { name: "kit" },
    });
    const job = script(model, "coder", [write("a.txt", "a\n")], REMOTE);
    const client = await banyan.client(["--trust"]);

    const refused = await delegate(client, job.prompt);
    expect(refused.reason).toEqual({ code: "blocked", message: containing("cannot run on build") });
    expect(host.data.has("workers")).toBe(false);

    banyan.settings({ plugin_folders, workers: { hosts: { build: { ...build, without_my_hooks: true } } } });
    expect((await delegate(await banyan.client(["--trust"]), job.prompt)).files_changed).toEqual(["a.txt"]);
  },
);

test("a project's ignored hooks bind there", async ({ banyan, host, model, project }) => {
  await addHost(banyan, host);
  project.commit({ ".gitignore": ".claude\n" });
  project.write({
    ".claude/settings.json": guard("Write"),
    ".claude/settings.local.json": guard("Bash", "echo Nor this >&2; exit 2"),
  });
  const job = script(model, "coder", [write("a.txt", "a\n"), bash("touch b.txt"), read("README.md")], REMOTE);

  await delegate(await banyan.client(["--trust"]), job.prompt);

  expect(await job.results()).toEqual([containing("Not here"), containing("Nor this"), containing("# Sample")]);
});

test("a guard whose script is missing there blocks the call", async ({ banyan, host, model, project }) => {
  await addHost(banyan, host);
  project.commit({ ".claude/settings.json": guard("Write", "./not-sent.sh") });
  const job = script(model, "coder", [write("a.txt", "a\n")], REMOTE);

  await delegate(await banyan.client(["--trust"]), job.prompt);

  expect(await job.results()).toEqual([containing("It failed on this machine")]);
});

test("a hook that the user adds stops an agent that is on another machine", async ({ banyan, host, model }) => {
  await addHost(banyan, host);
  banyan.home.write({ ".claude/settings.json": {} });
  const late = hold(write("b.txt", "b\n"));
  const job = script(model, "coder", [write("a.txt", "a\n"), late], REMOTE);
  const client = await banyan.client(["--trust"]);
  await client.start(job.prompt);
  await late.reached();

  banyan.home.write({ ".claude/settings.json": guard("Write") });

  const task = await client.finished("coder");
  expect([task.reason?.message, task.files_changed]).toEqual([containing("cannot run on build"), ["a.txt"]]);
});

test("a deny rule that the user adds binds a worker, even without the app", async ({ banyan, model }) => {
  banyan.home.write({ ".claude/settings.json": {} });
  const first = hold(bash("true"));
  model.always("Begin", agent("coder", "Keep trying", { ...BACKGROUND, backend: "process" }), "Ok.");
  const isDenied = ({ lastResult }: { lastResult?: string }) => lastResult?.includes("Bash(sleep:*)");
  model.always("Keep trying", first, (request) =>
    isDenied(request) ? "Denied." : bash(`sleep 0.${request.results.length}`),
  );
  const client = await banyan.client();
  await client.start("Begin");
  await first.reached();
  await client.quit();

  banyan.home.write({ ".claude/settings.json": { permissions: { deny: ["Bash(sleep:*)"] } } });
  first.release();

  expect(await until("a denial", () => model.requestsTo("Keep trying").find(isDenied))).toBeDefined();
});

test("rules bind there that name the project from home, or stand above the opened folder", async ({
  banyan,
  host,
  model,
  project,
}) => {
  await addHost(banyan, host);
  banyan.home.write({ ".claude/settings.json": { permissions: { deny: ["Edit(~/project/app/kept.txt)"] } } });
  project.commit({
    ".claude/settings.json": { permissions: { deny: ["Read(./secret.txt)"] } },
    "secret.txt": "hunter2\n",
    "app/kept.txt": "kept\n",
  });
  const job = script(model, "coder", [bash("ls .."), read("kept.txt"), write("kept.txt", "x")], REMOTE);
  const client = await banyan.client(["--trust"], { cwd: project.path("app") });

  const task = await delegate(client, job.prompt);

  expect.soft((await job.results())[0]).toBe("README.md\napp");
  expect(await story(client, task.id)).toEqual(["Bash", "done", "Read", "done", "Write", "denied", "Finished."]);
});
