import { containing, script } from "../review/steps";
import { BACKGROUND, bash, expect, test } from "../support";
import { AUTO, lead, serve } from "./steps";

const get = (url: string, options = {}) => bash(`curl -sS ${url}`, options);

test("a new host asks while the command waits: once, no, or always in this project", async ({ banyan, model }) => {
  const internet = await serve();
  banyan.env.HTTP_PROXY = internet.url;
  const twice = get("http://files.test/a http://files.test/b");
  const turn = lead(model, twice, twice, twice);
  const client = await banyan.client();
  const session = await client.start(turn.prompt, AUTO);
  const next = () => client.asked({ session: session.id });

  const first = await next();
  expect(first.ask).toMatchObject({ tool: "Network", subject: "files.test", rules: ["Network(files.test)"] });
  expect(internet.urls).toEqual([]);
  await first.allow();
  await (await next()).deny("Use the local file.");
  await (await next()).allow("always");
  expect(await turn.results()).toEqual(["served http://files.test/b", "Use the local file.", "served"].map(containing));
  expect(internet.urls).toHaveLength(4);

  const later = lead(model, twice);
  await banyan.run(later.prompt, "--permission-mode", "auto");
  expect(await later.results()).toEqual([containing("served")]);
});

test("a headless run takes its hosts from rules, and a denial wins", async ({ banyan, model, project }) => {
  const internet = await serve();
  banyan.env.HTTP_PROXY = internet.url;
  project.commit({
    ".claude/settings.json": { permissions: { deny: ["Network(bad.ours.test)"], allow: ["Network"] } },
  });
  const job = script(
    model,
    "coder",
    ["good.ours", "bad.ours", "other"].map((host) => get(`http://${host}.test/`)),
  );
  await banyan.run(job.prompt, "--allowedTools", "Network(*.ours.test)");
  expect(await job.results()).toEqual(
    ["served", "Network(bad.ours.test) denies", "the rule Network(other.test)"].map(containing),
  );
  // No way around a denial is suggested.
  expect((await job.results()).map((result) => result.includes("dangerouslyDisable"))).toEqual([false, false, true]);
  expect(internet.urls).toEqual(["http://good.ours.test/"]);
});

test("registries are one group, with the user's mirrors and not the project's", async ({ banyan, model, project }) => {
  const [users, projects] = [await serve(), await serve()];
  banyan.home.write({ ".npmrc": `registry=${users.url}/\n//127.0.0.1:${users.port}/:_authToken=private\n` });
  project.commit({ ".npmrc": `@ours:registry=${projects.url}/\n` });
  const turn = lead(model, bash("npm view left-pad --fetch-retries 0"), get(`--noproxy '' ${projects.url}`));
  const client = await banyan.client();
  const session = await client.start(turn.prompt, AUTO);
  const request = await client.asked({ session: session.id });
  expect(request.ask).toMatchObject({ rules: ["Network(registries)"] });
  await request.allow("session");
  expect((await turn.results())[1]).toContain("closed to the sandbox");
  expect([users.urls, projects.urls]).toEqual([["/left-pad"], []]);
});

test("the host's loopback is closed, even in bypass mode, unless a rule names the port", async ({ banyan, model }) => {
  const [named, other] = [await serve(), await serve()];
  const job = script(model, "coder", [get(named.url), get(other.url), get(`--noproxy '' ${other.url}`)]);
  await banyan.run(
    job.prompt,
    "--permission-mode",
    "bypassPermissions",
    "--allowedTools",
    `Network(localhost:${named.port})`,
  );
  expect(await job.results()).toEqual(["served", "Network(localhost:PORT)", "closed to the sandbox"].map(containing));
  expect(other.urls).toEqual([]);
});

test.for([
  ["its command has ended", "true"],
  ["its command goes on", "cat quit"],
])(
  "a yes that comes after the program gave up holds for its next try, if %s",
  async ([, rest], { banyan, model, project }) => {
    banyan.env.HTTP_PROXY = (await serve()).url;
    const impatient = bash(`mkfifo quit; curl -s http://slow.test/ & cat quit; kill $!; wait; touch gone; ${rest}`);
    const turn = lead(model, impatient, get("http://slow.test/"));
    const client = await banyan.client();
    const session = await client.start(turn.prompt, AUTO);
    const request = await client.asked({ session: session.id });
    await banyan.program("sh", ["-c", "echo > quit"]).ended();
    await expect.poll(() => project.has("gone")).toBe(true);
    await request.allow();
    if (rest !== "true") await banyan.program("sh", ["-c", "echo > quit"]).ended();
    expect((await turn.results())[1]).toContain("served");
  },
);

test("a question about a host ends with its command, on a stop or a crash", async ({ banyan, model }) => {
  let client = await banyan.client();
  const session = await client.start(lead(model, get("http://files.test/")).prompt, AUTO);
  await client.asked({ session: session.id });
  await client.session("Stop", { run: session.lead });
  expect((await client.run(session.lead, { status: "cancelled" })).requests).toEqual([]);

  const crashed = await client.start(lead(model, get("http://files.test/", BACKGROUND)).prompt, AUTO);
  await client.asked("shell");
  await client.kill();
  client = await banyan.client();
  await client.open(crashed.id);
  await expect.poll(() => client.runs().flatMap((run) => run.requests)).toEqual([]);
});
