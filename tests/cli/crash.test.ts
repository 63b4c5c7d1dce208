/** Kills `banyan run` at random points of a mixed tree, and checks what `--continue` makes of it. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Event, RunSummary } from "../../ui/src/protocol";
import {
  agent,
  BACKGROUND,
  type Banyan,
  bash,
  edit,
  expect,
  fork,
  type ModelRequest,
  occurrences,
  type Project,
  randomNumbers,
  read,
  type ScriptedModel,
  type Step,
  shaped,
  test,
} from "../support";

const KILLS = Number(process.env.BANYAN_KILLS ?? 20);
const SEED = process.env.BANYAN_SEED ?? "1";
const FLAGS = ["--permission-mode", "bypassPermissions"];
const LEAD = "Run the mixed tree";
/** About as many as a tree makes when it is left alone. */
const REQUESTS = 22;

/** Takes long enough for a kill to land before, between or after its parts. */
const effect = (name: string) => `sleep 0.01; echo ${name} >> effects.txt; sleep 0.01`;
const QUICK_SHELL = effect("by-shell");

/** Each agent's prompt is also its description. Its last step is its result. */
const AGENTS: Record<string, Step[]> = {
  "front reader": [read("README.md"), read("list.txt")],
  "front fork": [bash(effect("by-front-fork"))],
  "front coder": [read("list.txt"), edit("list.txt", "END", "by-edit\nEND"), bash(effect("by-coder"))],
  "back reader": [read("README.md"), read("list.txt")],
  "back fork": [bash(effect("by-back-fork"))],
  "back coder": [bash(effect("by-copy")), bash("cat effects.txt")],
};
const cue = (name: string) => `Be the ${name}`;
const result = (name: string) => `RESULT of ${name}.`;

function script(model: ScriptedModel): void {
  const paced = (step: Step) => shaped(step, { pace: 1 });
  const task = (type: string, name: string, more = {}) =>
    type === "fork"
      ? fork(cue(name), { description: name, ...more })
      : agent(type, cue(name), { description: name, ...more });
  for (const [name, steps] of Object.entries(AGENTS)) model.on(cue(name), ...[...steps, result(name)].map(paced));
  model.always(
    LEAD,
    paced([
      task("explorer", "back reader", BACKGROUND),
      task("fork", "back fork", { ...BACKGROUND, isolation: "none" }),
      task("coder", "back coder", BACKGROUND),
      bash(QUICK_SHELL, BACKGROUND),
      bash("sleep 600", BACKGROUND),
    ]),
    paced([task("explorer", "front reader"), task("fork", "front fork"), task("coder", "front coder")]),
    paced(bash(effect("by-lead"))),
    ({ user, raw }) => {
      // The end of the lead's turn could end the shell before it has reported.
      if (!user.includes(QUICK_SHELL)) return bash("sleep 0.02");
      return Object.keys(AGENTS).every((name) => raw.includes(result(name))) ? "All in." : "Waiting.";
    },
  );
}

/** Runs the tree, killing it up to `kills` times. Returns how many kills hit a living process. */
async function survive(
  banyan: Banyan,
  model: ScriptedModel,
  cwd: string,
  kills: number,
  random: (n: number) => number,
) {
  let hits = 0;
  for (let attempt = 0; attempt < kills; attempt++) {
    const process = banyan.spawn(["run", ...FLAGS, model.requests.length > 0 ? "--continue" : LEAD], { cwd });
    // The first kill waits for a request, so that there is a session. Later ones often land in the recovery itself.
    const target = attempt === 0 ? 1 + random(REQUESTS) : model.requests.length + random(4);
    await process.until("the point of the kill", () => model.requests.length >= target || !process.running);
    await sleep(random(40));
    const { code, stderr } = await process.kill();
    expect(code ?? 0, stderr).toBe(0);
    if (code === null) hits++;
    await banyan.noStrays();
  }
  const { code, stdout, stderr } = await banyan.cli(["run", ...FLAGS, "--continue"], { cwd });
  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "All in.\n" });
  await banyan.noStrays();
  return hits;
}

interface Journalled {
  run: RunSummary;
  events: Event[];
}

async function journalOf(banyan: Banyan, project: Project): Promise<Journalled[]> {
  const client = await banyan.client();
  const sessions = await client.session("List", { project: project.root });
  expect(sessions).toMatchObject([{ state: "idle" }]);
  const { runs } = await client.open(sessions[0]?.id ?? "");
  const journal = await Promise.all(runs.map(async (run) => ({ run, events: await client.transcript(run.id) })));
  await client.quit();
  return journal;
}

function expectEachResultOnce(journal: Journalled[], last: ModelRequest): void {
  expect(journal.map(({ run }) => run.description).toSorted()).toEqual(
    [LEAD, ...Object.keys(AGENTS), QUICK_SHELL, "sleep 600"].toSorted(),
  );
  for (const { run } of journal) if (run.kind !== "shell") expect(run.status, run.description).toBe("completed");
  for (const name of Object.keys(AGENTS)) expect(occurrences(last.raw, result(name)), name).toBe(1);
  expect(occurrences(last.user, QUICK_SHELL)).toBe(1);
}

function expectNoEffectDoubled(journal: Journalled[], project: Project, copy: string): void {
  const written = `${project.read("effects.txt")}${project.read("list.txt")}`;
  const effects: [run: string, mark: string, text: string][] = [
    [LEAD, "by-lead", written],
    [QUICK_SHELL, "by-shell", written],
    ["front fork", "by-front-fork", written],
    ["back fork", "by-back-fork", written],
    ["front coder", "by-coder", written],
    ["front coder", "by-edit", written],
    ["back coder", "by-copy", copy],
  ];
  for (const [description, mark, text] of effects) {
    const { run, events } = journal.find(({ run }) => run.description === description) ?? expect.unreachable();
    const wasCut = ({ body }: Event) => body.type === "tool_finished" && body.output.outcome === "unknown";
    const isKnown = run.status === "completed" && !events.some(wasCut);
    expect(isKnown ? [1] : [0, 1], mark).toContain(occurrences(text, mark));
  }
  expect(written).not.toContain("by-copy");
}

function expectNoStoredReplyRequestedAgain(journal: Journalled[], model: ScriptedModel): void {
  for (const { run, events } of journal.filter(({ run }) => run.kind !== "shell")) {
    const requests = model.requestsTo(run.kind === "lead" ? LEAD : cue(run.description));
    const replies = events.filter(({ body }) => body.type === "replied");
    const steps = requests.map(({ step }) => step);
    expect(steps, run.description).toEqual(steps.toSorted((a, b) => a - b));
    expect(replies, run.description).toHaveLength(new Set(steps).size);
    for (const { step, received } of requests)
      expect(received, run.description).toBeLessThanOrEqual(replies[step]?.at ?? 0);
  }
}

test(`${KILLS} kills with seed ${SEED} lose and double nothing`, { timeout: KILLS * 30_000 }, async ({
  banyan,
  model,
}) => {
  const random = randomNumbers(SEED);
  script(model);
  for (let round = 1, left = KILLS; left > 0; round++) {
    const project = banyan.newProject(`round-${round}`).commit({ "effects.txt": "", "list.txt": "END\n" });
    model.requests.length = 0;
    left -= await survive(banyan, model, project.root, Math.min(1 + random(3), left), random);

    const journal = await journalOf(banyan, project);
    expectEachResultOnce(journal, model.requestsTo(LEAD).at(-1) ?? expect.unreachable());
    expectNoEffectDoubled(journal, project, (await model.request(cue("back coder"), 2)).lastResult);
    expectNoStoredReplyRequestedAgain(journal, model);
  }
});
