import { type Banyan, call, expect, type ScriptedModel, test } from "../../tests/support";
import { script } from "../../tests/workflows/steps";
import { pathOf, RARE_WORD, source } from "./inputs";
import { cli, command, counted, heading, times } from "./measure";

/** Each is one event, and a run has about twelve others. */
const READS = 89;
const AT_ONCE = 50;

// A run that repeats the very same calls is stopped, so each turn has its own limit, beyond any file's length.
const reads = (count: number, turn = 0) =>
  times(count, (file) => call("Read", { file_path: pathOf(file), limit: 2000 + turn }));

/** A workflow `name` that runs `body`, in which `all` has as many numbers as there are `steps`. */
function defineWorkflow(banyan: Banyan, name: string, steps: number, body: string) {
  banyan.home.write(script(name, `const all = [...Array(${steps}).keys()];\n${body}`));
}

function writeNotes(banyan: Banyan) {
  for (let file = 0; file < READS; file++) banyan.project.write({ [pathOf(file)]: source(file, 8) });
}

async function storeSessions(banyan: Banyan, model: ScriptedModel, count: number) {
  model.on("A short session", `There is no ${RARE_WORD} here.`);
  const client = await banyan.client();
  for (let left = count; left > 0; left -= AT_ONCE) {
    await Promise.all(times(Math.min(left, AT_ONCE), () => client.complete("A short session")));
  }
  await client.quit();
}

const latestSession = async (banyan: Banyan) => (await banyan.json<{ id: string }[]>("sessions", "list"))[0]?.id ?? "";

test.for([
  { size: "small", sessions: 3, runs: 3 },
  { size: "large", sessions: 1000, runs: 1000 },
])("history, $size", async ({ sessions, runs }, { banyan, model, project }) => {
  writeNotes(banyan);
  await storeSessions(banyan, model, sessions);
  model.on("Survey part", reads(READS), "Surveyed.");
  defineWorkflow(
    banyan,
    "survey",
    runs,
    `await pipeline(all, (n) => agent("Survey part " + n, { agentType: "explorer" }));`,
  );
  await banyan.cli(["workflow", "run", "survey"]);
  model.requests.length = 0;
  const session = await latestSession(banyan);

  heading(banyan, `${counted(sessions, "sessions")}, and one of ${counted(runs, "runs")} with 100 events each`);
  await cli(banyan, "sessions list", "sessions", "list");
  await cli(banyan, "sessions show", "sessions", "show", session);
  await cli(banyan, "sessions export", "sessions", "export", session, "--output", banyan.scratch.path("export"));
  await cli(
    banyan,
    "sessions export --json",
    "sessions",
    "export",
    session,
    "--json",
    "-o",
    banyan.scratch.path("export"),
  );
  expect(await cli(banyan, "The first sessions search", "sessions", "search", RARE_WORD)).toContain(RARE_WORD);
  expect(await cli(banyan, "A later one", "sessions", "search", "compute", "limit")).toContain("compute");
  const [task] = JSON.parse(await cli(banyan, "tasks list", "tasks", "list", "--json"));
  await cli(banyan, "tasks show, of the run that started all others", "tasks", "show", task.id);

  const client = await banyan.client();
  const opened = await command(client, "Opening the session", () => client.open(session));
  const lanes = { session, runs: opened.runs.slice(0, 40).map(({ id }) => id), period: null, columns: 1000 };
  await command(client, "Its timeline", () => client.audit("Timeline", lanes));
  await command(client, "Its timeline again", () => client.audit("Timeline", lanes));
  await command(client, "Usage", () => client.history("Usage", { project: project.root, days: 30 }));
  await command(client, "The inbox", () => client.session("Attention"));
  await client.quit();

  model.on("Go on.", "Gone on.");
  await cli(banyan, "Continuing it", "run", "--resume", session, "Go on.");
  await cli(banyan, "sessions delete", "sessions", "delete", session);
});

test.for([
  { size: "small", turns: 1 },
  { size: "large", turns: 100 },
])("conversation, $size", async ({ turns }, { banyan, model }) => {
  writeNotes(banyan);
  // With this usage nothing is compacted.
  model.on("Read on", ...times(turns, (turn) => ({ calls: reads(20, turn), usage: { input: 1000 } })), {
    text: "Read.",
    usage: { input: 1000 },
  });
  await banyan.run("Read on");
  model.requests.length = 0;
  heading(banyan, `A lead that has made ${counted(turns * 20, "calls")}`);
  model.on("Go on.", "Gone on.");
  expect(await cli(banyan, "Continuing it", "run", "--continue", "Go on.")).toContain("Gone on.");
  await cli(banyan, "sessions show", "sessions", "show", await latestSession(banyan));
});

test.for([
  { size: "small", steps: 3 },
  { size: "large", steps: 1000 },
])("workflow, $size", async ({ steps }, { banyan, model }) => {
  model.on("Do step", "Done.");
  const step = `agent("Do step " + n, { agentType: "explorer" })`;
  defineWorkflow(banyan, "chain", steps, `for (const n of all) await ${step};\nreturn "chained";`);
  defineWorkflow(banyan, "fan", steps, `return (await pipeline(all, (n) => ${step})).filter(Boolean).length;`);
  heading(banyan, `A workflow of ${counted(steps, "steps")}`);
  expect(await cli(banyan, "One after another", "workflow", "run", "chain")).toContain("chained");
  expect(await cli(banyan, "Side by side", "workflow", "run", "fan")).toContain(String(steps));
  const [task] = await banyan.json<{ id: string }[]>("tasks", "list");
  await cli(banyan, "Replaying that from the journal", "workflow", "resume", task?.id ?? "");
  expect(model.requests.length).toBe(2 * steps);
});

test.for([
  { size: "small", definitions: 3 },
  { size: "large", definitions: 1000 },
])("definitions, $size", async ({ definitions }, { banyan, project }) => {
  for (let number = 0; number < definitions; number++) {
    project.defineAgent(`helper-${number}`, { tools: "Read, Grep" }, source(number, 60));
  }
  heading(banyan, counted(definitions, "agent definitions"));
  expect(await cli(banyan, "agents list", "agents", "list")).toContain(`helper-${definitions - 1}`);
  await cli(banyan, "agents check", "agents", "check");
  await cli(banyan, "doctor", "doctor");
});
