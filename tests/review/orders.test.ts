/** Plays random orders of work and decisions, and after each step holds Banyan against the model in reference.ts. */

import { readdirSync, watch } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Mode, RunSummary, SessionSummary, UndoTarget } from "../../ui/src/protocol";
import {
  agent,
  BACKGROUND,
  type Banyan,
  bash,
  type Client,
  CommandFailed,
  expect,
  type Held,
  hold,
  type Project,
  type ScriptedModel,
  type Step,
  test,
  until,
} from "../support";
import {
  type Change,
  changed,
  type Diff,
  differences,
  hunksOf,
  IGNORED,
  NAMES,
  nameOf,
  PATHS,
  pathOf,
  pathsOf,
  Reference,
  type Run,
  same,
  TRACKED,
  type Tree,
} from "./reference";
import { committed, expectDiffs, expectGit, expectLabels, filesIn, textOf, textsOf } from "./truth";
import { Chance, commandFor, describe, editsFor } from "./writes";

/** Each order has a seed of its own, counted up from the first. */
const FIRST_SEED = Number(process.env.BANYAN_SEED ?? 1);
const ORDERS = Number(process.env.BANYAN_ORDERS ?? 3);
const STEPS = 30;
const FOLDERS = [...new Set([...PATHS, ...NAMES].map(dirname))];

type Place = "lead" | "subagent" | "copy" | "shell";

/** What one agent or background shell is scripted to do. */
interface Job {
  name: string;
  place: Place;
  steps: Diff[][];
  /** What it leaves to review, if it works in a copy. */
  work?: Diff[];
  /** Its last command goes on until this file exists. */
  gate?: string;
  /** What the lead does for it. */
  calls: Step[];
  /** For an agent: its last reply, and the text that its requests are known by. */
  end: Held;
  cue: string;
}

const isLiveShell = ({ kind, status }: RunSummary) => kind === "shell" && ["pending", "in_progress"].includes(status);

/** An undo or a rewind that can be taken back. */
interface Undone {
  id: number;
  name: string;
  changes: Change[];
}

class Order {
  /** What has been played, in words. */
  readonly story: string[] = [];
  private readonly reference = new Reference();
  private readonly project: Project;
  private readonly chance: Chance;
  private client!: Client;
  private session!: SessionSummary;
  private undos: Undone[] = [];
  /** With the conversation that each cut, until the user sends something. */
  private readonly rewinds: (Undone & { messages?: Reference["messages"] })[] = [];
  private step = 0;

  constructor(
    private readonly banyan: Banyan,
    private readonly model: ScriptedModel,
    seed: string,
  ) {
    this.project = banyan.project;
    this.chance = new Chance(seed);
  }

  async play(): Promise<void> {
    const { reference } = this;
    this.project.write({ ".gitignore": IGNORED.join("\n") });
    for (const path of PATHS.filter((path) => path !== "new/c.txt")) this.save(path);
    this.commitAsUser();
    this.client = await this.banyan.client();
    this.model.on("Hello.", "Hello there.");
    this.session = await this.client.complete("Hello.");
    reference.messages.push({ text: "Hello.", since: 0 });
    reference.runs.push({ id: this.session.lead, name: "the lead", steps: [] });

    for (this.step = 1; this.step <= STEPS; this.step++) {
      await this.chance.pick(this.actions())();
      expect(filesIn(this.project), "the files").toEqual(textsOf(reference.disk));
      await expectLabels(this.client, this.session.id, reference);
    }
    expectGit(this.project, reference);
  }

  /** What can be done now. An action is listed as many times as its weight. */
  private actions(): (() => unknown)[] {
    const { reference } = this;
    const tasks = (stage: string) => reference.runs.filter((run) => run.work && reference.stage(run) === stage);
    const on = <T>(weight: number, items: T[], act: (item: T) => unknown) =>
      Array(items.length > 0 ? weight : 0).fill(() => act(this.chance.pick(items)));
    const undoable = reference.runs.filter((run) => reference.standing(run).length > 0);
    const redoable = this.undos.filter(({ changes }) => changes.every(reference.stands));
    return [
      ...on(6, ["lead", "subagent", "subagent", "copy", "copy", "copy"] as const, (place) => this.work(place)),
      ...on(3, PATHS, (path) => this.save(path)),
      ...on(5, tasks("awaiting"), (task) => this.accept(task, false)),
      ...on(3, tasks("awaiting"), (task) => this.accept(task, true)),
      ...on(1, tasks("awaiting"), (task) => this.setAside(task, "Discard")),
      ...on(1, tasks("discarded"), (task) => this.setAside(task, "Restore")),
      ...on(5, undoable, (run) => this.undo(run)),
      ...on(3, redoable, (undone) => this.redo(undone)),
      ...on(2, reference.messages.slice(1).slice(-3), (message) => this.rewind(message)),
      ...on(2, this.rewinds.slice(-1), (rewind) => this.takeBack(rewind)),
      ...on(1, ["quit", "kill"] as const, (how) => this.restart(how)),
      () => this.commitAsUser(),
    ];
  }

  private tell(line: string): void {
    this.story.push(`${this.step} ${line}`);
  }

  private save(path: string): void {
    const diff = this.chance.write(this.reference.disk, path, "user");
    this.tell(`The user saves: ${describe([diff])}`);
    if (diff.after) this.project.write({ [nameOf(path, diff.after)]: textOf(diff.after) });
    else this.project.remove(path);
    this.reference.disk = changed(this.reference.disk, [diff]);
  }

  private commitAsUser(): void {
    if (this.session) expectGit(this.project, this.reference);
    this.tell("The user commits everything");
    this.project.commit();
    this.reference.head = Object.fromEntries(TRACKED.map((path) => [path, this.reference.disk[path]]));
  }

  private async restart(how: "quit" | "kill"): Promise<void> {
    this.tell(`Restart after a ${how}`);
    await this.client[how]();
    await this.banyan.noStrays();
    this.client = await this.banyan.client();
    await this.client.open(this.session.id);
  }

  /** Waits for `probe`, and allows whatever is asked meanwhile. */
  private async allowUntil(what: string, probe: () => boolean): Promise<void> {
    const { client } = this;
    const isAsked = () => client.runs().some(({ requests }) => requests.length > 0);
    while (await client.until(what, () => probe() || isAsked()).then(isAsked)) {
      await (await client.asked()).allow();
      await client.open(this.session.id);
    }
  }

  private plan(place: Place, name: string, mode: Mode, free: string[], lingers: boolean): Job {
    const { chance, reference } = this;
    const writer = place === "shell" || chance.oneIn(2) ? "command" : "edit";
    // Copies lack secrets, and the sandbox hides them.
    const paths = free.filter((path) => path !== ".env" || (mode === "default" && place !== "copy"));
    const steps = chance.steps(reference.disk, paths, writer).slice(0, place === "shell" ? 1 : undefined);
    this.tell(`In ${mode}, ${name} works by ${writer}s: ${steps.map(describe).join("; then ")}`);

    const gate = lingers && writer === "command" && place !== "copy" ? `.git/gate-${this.step}-${place}` : undefined;
    const input = place === "shell" ? BACKGROUND : {};
    const command = (diffs: Diff[]) => commandFor(diffs, diffs === steps.at(-1) ? gate : undefined, input);
    const calls = writer === "command" ? steps.map(command) : steps.flat().flatMap(editsFor);
    // The model knows no folders, and a copy would offer an empty one that came or went.
    const isEmpty = (folder: string) => this.project.has(folder) && readdirSync(this.project.path(folder)).length === 0;
    const spared = FOLDERS.filter(isEmpty).map((folder) => `! -path ${folder}`);
    if (place === "copy" && writer === "command") calls.push(bash(`find * -type d -empty ${spared.join(" ")} -delete`));
    const job = { name, place, steps, gate, calls, end: hold("Finished."), cue: `Do the job of ${name}.` };
    if (place === "lead" || place === "shell") return job;

    this.model.on(job.cue, ...calls, job.end);
    if (place === "subagent") return { ...job, calls: [agent("coder", job.cue, { description: name })] };
    const left = differences(reference.disk, changed(reference.disk, steps.flat()));
    const work = left.filter(({ path }) => writer === "edit" || !IGNORED.includes(path));
    return { ...job, work, calls: [agent("coder", job.cue, { description: name, ...BACKGROUND })] };
  }

  /**
   * An agent takes a few steps, perhaps while a second one works in a copy, or a background shell in other files. Before
   * they end, the user may save a file, or Banyan may be killed.
   */
  private async work(place: Place): Promise<void> {
    const { chance, reference, session } = this;
    const mode = chance.pick<Mode>(["default", "auto"]);
    const meanwhile = chance.pick(["nothing", "nothing", "nothing", "save", "kill"]);
    const beside = chance.oneIn(2) ? chance.pick(["copy", "shell"] as const) : undefined;
    const second = beside && this.plan(beside, `second ${beside} ${this.step}`, mode, PATHS, true);
    const untouchedBy = (jobs: (Job | undefined)[]) =>
      PATHS.filter((path) => !jobs.some((job) => job?.gate && pathsOf(job.steps.at(-1) ?? []).includes(path)));
    const name = place === "lead" ? "the lead" : `${place} ${this.step}`;
    const first = this.plan(place, name, mode, untouchedBy([second]), meanwhile !== "nothing");

    // A copy is complete by its agent's first request, and nothing is written in place before that.
    const both = second ? [second, first] : [first];
    const [copies, inPlace] = [both.filter(({ work }) => work), both.filter(({ work }) => !work)];
    const afterCopies = (call: Step) => () =>
      Promise.all(copies.map(({ cue }) => this.model.request(cue, 0))).then(() => call);
    const calls = [...copies.flatMap(({ calls }) => calls), ...inPlace.flatMap(({ calls }) => calls.map(afterCopies))];
    const text = `Message ${this.step}.`;
    this.model.always(text, ...calls, place === "lead" ? first.end : "Handed over.");

    reference.messages.push({ text, since: reference.log.length });
    for (const rewind of this.rewinds) rewind.messages = undefined;
    const seen = this.client.updates.length;
    await this.client.session("SetMode", { session: session.id, mode });
    await this.client.send(session.lead, text);
    const hasSaid = (text: string) =>
      this.client.updates.slice(seen).some((update) => update.type === "delta" && update.delta.text.includes(text));
    const isUnderWay = ({ place, gate, end }: Job) => {
      if (place === "shell") return this.client.runs().some(isLiveShell);
      return gate ? hasSaid(`${gate} 2`) : end.requests.length > 0;
    };
    await this.allowUntil(`the writes of ${name}`, () => both.every(isUnderWay));

    for (const job of both) await this.note(job, meanwhile === "kill");
    const isWritten = ({ path, after }: Diff) => {
      const name = nameOf(path, after);
      return after ? this.project.has(name) && this.project.read(name) === textOf(after) : !this.project.has(name);
    };
    if (beside === "shell") await until("the shell's writes", () => second?.steps.flat().every(isWritten));
    if (meanwhile !== "nothing") this.tell("Before it ends:");
    if (meanwhile === "save") this.save(chance.pick(untouchedBy(both)));
    if (meanwhile === "kill") {
      await this.restart("kill");
      await this.client.session("StopEverything", { session: session.id });
    }
    for (const { gate, end } of both) {
      if (gate) this.project.write({ [gate]: "" });
      end.release();
    }
    await this.client.until("the shell to end", () => !this.client.runs().some(isLiveShell));
    await this.client.idle(session);
  }

  /** Tells the model what a job has done. */
  private async note({ name, place, steps, work, gate }: Job, isKilled: boolean): Promise<void> {
    const { reference } = this;
    const filters = {
      lead: this.session.lead,
      shell: isLiveShell,
      subagent: { description: name },
      copy: { description: name },
    };
    const { id } = await this.client.run(filters[place]);
    const run = reference.runs.find((run) => run.id === id) ?? { id, name, steps: [], work };
    if (!reference.runs.includes(run)) reference.runs.push(run);
    for (const diffs of work ? [] : steps) {
      const doubtful = Boolean(gate) && isKilled && diffs === steps.at(-1);
      const changes = diffs.map((diff) => ({ ...diff, reverses: [], parts: [], doubtful }));
      run.steps.push(changes);
      reference.apply(changes);
    }
  }

  /** Sends a command, kills Banyan at its first write to one of the folders, and starts it again. */
  private async interrupt<Reply>(folders: string[], send: () => Promise<Reply>): Promise<Reply | undefined> {
    const { child } = this.client.process;
    const present = folders.filter((folder) => this.project.has(folder));
    const watchers = present.map((folder) => watch(this.project.path(folder), () => child.kill("SIGKILL")));
    const reply = await send()
      .catch((error) => (error instanceof CommandFailed || !child.killed ? Promise.reject(error) : undefined))
      .finally(() => watchers.map((watcher) => watcher.close()));
    await this.restart("kill");
    return reply;
  }

  /**
   * Sends a command that writes `changes`. Now and then, Banyan is killed at its first write. It must then have done all
   * or nothing, and in the second case the command is sent again, so that the order goes on in the same way.
   */
  private async decide<Reply>(changes: Change[], send: () => Promise<Reply>): Promise<Reply | undefined> {
    const before = this.reference.disk;
    this.reference.apply(changes);
    if (!this.chance.oneIn(5) || differences(before, this.reference.disk).length === 0) return send();

    this.tell("At its first write:");
    const reply = await this.interrupt(FOLDERS, send);
    if (reply !== undefined || !isDeepStrictEqual(filesIn(this.project), textsOf(before))) return reply;
    this.tell("Nothing was done, so it is sent again");
    return send();
  }

  private async accept(task: Run, commits: boolean): Promise<void> {
    const { reference } = this;
    const rest = reference.rest(task);
    const { files } = await this.client.review("Result", { run: task.id });
    const whole = this.chance.oneIn(2);
    const chosen = (whole ? rest : this.chance.some(rest)).map((diff) => {
      const [path, hunks] = [nameOf(diff.path, diff.after), hunksOf(diff)];
      const hunk = whole || hunks.length === 1 ? undefined : this.chance.below(hunks.length);
      const version = files.find((file) => file.diff.path === path)?.version ?? "";
      const pick = { path, version, hunks: hunk === undefined ? null : [hunk] };
      return { pick, part: hunks[hunk ?? -1] ?? diff };
    });
    const parts = chosen.map(({ part }) => part);
    const fields = { run: task.id, picks: whole ? null : chosen.map(({ pick }) => pick) };
    const { changes, conflicts } = reference.accept(task, parts);
    // What the files already held is accepted, but is nothing to undo.
    const written = changes.filter(({ before, after }) => !same(before, after));
    const asStep = written.length > 0 ? [written] : [];
    this.tell(`${commits ? "Commit" : "Accept"} ${whole ? "all" : "part"} of ${task.name}: ${describe(parts)}`);

    if (!commits) {
      const reply = await this.decide(conflicts.length > 0 ? [] : changes, () => this.client.review("Accept", fields));
      expect(pathsOf(reply ?? []), "the conflicts").toEqual(conflicts);
      if (conflicts.length === 0) task.steps.push(...asStep);
      return;
    }
    const diffs = reference.commit(parts);
    const send = () => this.client.review("Commit", { ...fields, message: "Take it" });
    if (diffs && conflicts.length === 0) {
      const reply = await this.commit(changes, changed(reference.head, diffs), send);
      const ignored = pathsOf(parts).filter((path) => IGNORED.includes(path));
      if (reply) expect(reply, "the commit").toMatchObject({ type: "done", files: diffs.length, ignored });
      task.steps.push(...asStep);
    } else {
      const reply = await send().catch((error) => {
        if (diffs || !(error instanceof CommandFailed)) throw error;
      });
      const refusal = reply?.type === "conflicts" ? pathsOf(reply.conflicts) : reply;
      if (reply) expect(refusal, "the refusal").toEqual(conflicts);
    }
    expectGit(this.project, reference);
  }

  /** A kill may leave the changes accepted, or accepted and staged, and the user then finishes with git. */
  private async commit<Reply>(changes: Change[], head: Tree, send: () => Promise<Reply>): Promise<Reply | undefined> {
    const { project, reference } = this;
    const [old, next] = [textsOf(reference.head), textsOf(head)];
    reference.head = head;
    const interrupt = () => {
      this.tell("At its first write to git's index:");
      reference.apply(changes);
      return this.interrupt([".git"], send);
    };
    const reply = await (this.chance.oneIn(3) ? interrupt() : this.decide(changes, send));
    if (reply !== undefined) return reply;

    const found = { head: committed(project), index: committed(project, project.git("write-tree").trim()) };
    const allowed = [old, next].map((head) => ({ head, index: next })).concat({ head: old, index: old });
    expect(allowed, "what a kill may leave in git").toContainEqual(found);
    if (isDeepStrictEqual(found.head, next)) return;
    this.tell("The user finishes the commit");
    for (const name of Object.keys({ ...old, ...next })) {
      if (name in next) {
        const id = project.write({ ".git/staged": next[name] ?? "" }).git("hash-object", "-w", ".git/staged");
        project.git("update-index", "--add", "--cacheinfo", `100644,${id.trim()},${name}`);
      } else project.git("update-index", "--force-remove", name);
    }
    project.git("commit", "--message", "Finish");
  }

  private async setAside(task: Run, command: "Discard" | "Restore"): Promise<void> {
    this.tell(`${command} ${task.name}`);
    await this.client.review(command, { run: task.id });
    task.discarded = command === "Discard";
  }

  /** Previews and takes back `targets`. Later work is either kept or overwritten, but never without confirmation. */
  private async reverse(name: string, target: UndoTarget, targets: Change[], mayKeep: boolean): Promise<Undone> {
    const { reference } = this;
    this.tell(name);
    const plan = reference.reverse(targets);
    const preview = await this.client.review("PreviewUndo", { target });
    const doubtful = pathsOf(targets.filter(({ doubtful }) => doubtful));
    const [shared, listed] = [
      preview.shared.map(pathOf),
      differences(reference.disk, changed(reference.disk, plan.changes)),
    ];
    expect(pathsOf(preview.conflicts), "the preview's conflicts").toEqual(plan.conflicts);
    expectDiffs(preview.files, listed, "the preview");
    expect(doubtful, "the files that may be doubted").toEqual(expect.arrayContaining(shared));
    if (listed.some(({ path }) => plan.conflicts.includes(path))) {
      await expect(this.client.review("Undo", { target })).rejects.toThrow(CommandFailed);
    }

    const kept = mayKeep && listed.length > 1 && this.chance.oneIn(3) ? this.chance.pick(listed) : undefined;
    const keep = kept ? [nameOf(kept.path, kept.after)] : [];
    const confirmed = [...preview.conflicts.map(({ path }) => path), ...preview.shared];
    const changes = plan.changes.filter(({ path }) => path !== kept?.path);
    this.tell(`  keeping [${keep}], confirming [${confirmed}]: ${describe(changes)}`);
    const id = await this.decide(changes, () =>
      this.client.review("Undo", { target, keep, confirmed_files: confirmed }),
    );
    return { id: id ?? (await this.latestUndo(target)), name, changes };
  }

  /** The id that the window would offer to take back, for an undo whose reply a kill cut off. */
  private async latestUndo(target: UndoTarget): Promise<number> {
    if (target.type === "undo") return target.id;
    const { review } = await this.client.run(target.type === "rewind" ? this.session.lead : target.run);
    return (
      (target.type === "rewind" ? review.rewind?.id : review.undone) ?? expect.unreachable("no way back is offered")
    );
  }

  private async undo(run: Run): Promise<void> {
    const { reference } = this;
    const scope = this.chance.pick(["run", "run", "run", "step", "step", "session"]);
    let target: UndoTarget = { type: "run", run: run.id, subtree: false };
    let [name, targets] = [run.name, reference.standing(run)];
    if (scope === "session") {
      target = { type: "run", run: this.session.lead, subtree: true };
      [name, targets] = ["the lead with its subagents", reference.standing(...reference.runs)];
    } else if (scope === "step") {
      const step = this.chance.pick(run.steps.filter((changes) => changes.some(reference.stands)));
      const index = run.steps.indexOf(step);
      const steps = (await this.client.review("Steps", { run: run.id }))
        .filter((step) => step.run === run.id && ["call", "accept"].includes(step.kind))
        .reverse();
      expect(
        steps.map(({ files, undone }) => [files.toSorted(), undone]),
        `the steps of ${run.name}`,
      ).toEqual(
        run.steps.map((changes) => {
          const undone = changes.filter((change) => !reference.stands(change));
          return [changes.map(({ path, before, after }) => nameOf(path, after ?? before)).toSorted(), undone.length];
        }),
      );
      target = { type: "step", run: run.id, step: steps[index]?.id ?? 0 };
      [name, targets] = [`step ${index + 1} of ${run.name}`, step.filter(reference.stands)];
    }
    if (await this.isRefused(target, targets)) return;
    this.undos.push(await this.reverse(`Undo ${this.step} of ${name}`, target, targets, true));
  }

  /** Whether the undo would do nothing, which Banyan must then say. */
  private async isRefused(target: UndoTarget, targets: Change[]): Promise<boolean> {
    if (this.reference.reverse(targets).changes.length > 0) return false;
    await expect(this.client.forceUndo(target)).rejects.toThrow("nothing to undo");
    return true;
  }

  private async redo({ id, name, changes }: Undone, isRewind = false): Promise<void> {
    const target = { type: "undo", session: this.session.id, id } as const;
    const targets = changes.filter(this.reference.stands);
    if (!isRewind && (await this.isRefused(target, targets))) return;
    this.undos = this.undos.filter((undone) => undone.id !== id);
    await this.reverse(`Take back: ${name}`, target, targets, false);
  }

  private async rewind(message: Reference["messages"][number]): Promise<void> {
    const { reference, session } = this;
    const { messages } = reference;
    const index = messages.indexOf(message);
    const points = await this.client.review("RewindPoints", { session: session.id });
    const target = { type: "rewind", session: session.id, seq: points[index]?.seq ?? 0 } as const;
    const name = `Rewind ${this.step} to before "${message.text}"`;
    this.rewinds.push({ ...(await this.reverse(name, target, reference.log.slice(message.since), true)), messages });
    reference.messages = messages.slice(0, index);
  }

  private async takeBack(rewind: Order["rewinds"][number]): Promise<void> {
    await this.redo(rewind, true);
    this.rewinds.pop();
    this.reference.messages = rewind.messages ?? this.reference.messages;
  }
}

for (let seed = FIRST_SEED; seed < FIRST_SEED + ORDERS; seed++) {
  test(`the order of seed ${seed} loses no byte and shows no false label`, async ({ banyan, model }) => {
    const player = new Order(banyan, model, String(seed));
    await player.play().catch((error: Error) => {
      const replay = `BANYAN_SEED=${seed} BANYAN_ORDERS=1 npx vitest run --root tests review/orders`;
      error.message += `\n\n${player.story.join("\n")}\n\nTo play it again: ${replay}\n`;
      throw error;
    });
  });
}
