/** Plays random orders of work and decisions, and after each step holds Banyan against the model in reference.ts. */

import { watch } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Mode, SessionSummary, UndoTarget } from "../../ui/src/protocol";
import {
  agent,
  BACKGROUND,
  type Banyan,
  bash,
  type Client,
  CommandFailed,
  edit,
  expect,
  hold,
  type Project,
  randomNumbers,
  read,
  type ScriptedModel,
  type Step,
  test,
  write,
} from "../support";
import {
  added,
  type Change,
  changed,
  type Diff,
  differences,
  HUNKS,
  hunksOf,
  IGNORED,
  LENGTH,
  OPTIONAL,
  PATHS,
  pathsOf,
  Reference,
  type Run,
  removed,
  same,
  TRACKED,
  type Tree,
} from "./reference";
import { expectDiffs, expectGit, expectLabels, filesIn, textOf, textsOf } from "./truth";

const ORDERS = Number(process.env.BANYAN_ORDERS ?? 3);
const SEED = process.env.BANYAN_SEED ?? "1";
const STEPS = 30;

/** An undo or a rewind that can be taken back. */
interface Undone {
  id: number;
  name: string;
  changes: Change[];
}

function describeDiff(diff: Diff): string {
  if (!diff.after) return `${diff.path} ${diff.before ? "deleted" : "stays absent"}`;
  return diff.before
    ? `${diff.path} [${removed(diff)}] to [${added(diff)}]`
    : `${diff.path} created (${diff.after[0]})`;
}

const describeAll = (diffs: Diff[]) => diffs.map(describeDiff).join(", ");

function commandFor({ path, before, after }: Diff): string {
  if (!after) return `rm ${path}`;
  if (!before) return `mkdir -p ${dirname(path)} && printf '%s\\n' '${after.filter(Boolean).join("' '")}' > ${path}`;
  const scripts = after.flatMap((line, index) => {
    if (line === before[index]) return [];
    if (!before[index]) return `-e '/^${index - 1}:/a ${line}'`;
    return `-e '/^${index}:/${line ? `c ${line}` : "d"}'`;
  });
  return `sed -i ${scripts.join(" ")} ${path}`;
}

function editsFor({ path, before, after = [] }: Diff): Step[] {
  return before ? [read(path), edit(path, textOf(before), textOf(after))] : [write(path, textOf(after))];
}

class Order {
  /** What has been played, in words. */
  readonly story: string[] = [];
  private readonly reference = new Reference();
  private readonly project: Project;
  private readonly random: (limit: number) => number;
  private client!: Client;
  private session!: SessionSummary;
  private undos: Undone[] = [];
  /** With the conversation that each cut, until the user sends something. */
  private readonly rewinds: (Undone & { messages?: Reference["messages"] })[] = [];
  private tokens = 0;
  private step = 0;

  constructor(
    private readonly banyan: Banyan,
    private readonly model: ScriptedModel,
    seed: string,
  ) {
    this.project = banyan.project;
    this.random = randomNumbers(seed);
  }

  async play(): Promise<void> {
    const { reference } = this;
    this.project.write({ ".gitignore": textOf(IGNORED) });
    for (const path of PATHS.filter((path) => path !== "new/c.txt")) this.save(this.invent({}, path, "user"));
    this.commitAsUser();
    this.client = await this.banyan.client();
    this.model.on("Hello.", "Hello there.");
    this.session = await this.client.complete("Hello.");
    reference.messages.push({ text: "Hello.", since: 0 });
    reference.runs.push({ id: this.session.lead, name: "the lead", steps: [] });

    for (this.step = 1; this.step <= STEPS; this.step++) {
      await this.pick(this.actions())();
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
      Array(items.length > 0 ? weight : 0).fill(() => act(this.pick(items)));
    const undoable = reference.runs.filter((run) => reference.standing(run).length > 0);
    const redoable = this.undos.filter(({ changes }) => changes.every(reference.stands));
    return [
      ...on(6, ["lead", "subagent", "subagent", "copy", "copy", "copy"] as const, (place) => this.work(place)),
      ...on(3, PATHS, (path) => this.save(this.invent(reference.disk, path, "user", true))),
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

  private pick<T>(items: readonly T[]): T {
    return items[this.random(items.length)] ?? expect.unreachable();
  }

  private oneIn(count: number): boolean {
    return this.random(count) === 0;
  }

  /** At least one of the items, in their order. */
  private some<T>(items: T[]): T[] {
    const sure = this.pick(items);
    return items.filter((item) => item === sure || this.oneIn(2));
  }

  /** A write to one file, whose new lines have never been seen. */
  private invent(tree: Tree, path: string, writer: string, mayDelete = false): Diff {
    const before = tree[path];
    if (before && mayDelete && this.oneIn(7)) return { path, before, after: undefined };
    const lines = before ? this.some(HUNKS).map((hunk) => this.pick(hunk)) : HUNKS.flat();
    const token = `${writer}${++this.tokens}`;
    const after = Array.from({ length: LENGTH }, (_, index) => {
      if (!lines.includes(index)) return before?.[index] ?? `${index}:${path}`;
      return index === OPTIONAL && before?.[index] ? "" : `${index}:${token}`;
    });
    return { path, before, after };
  }

  private save(diff: Diff): void {
    this.tell(`The user saves: ${describeDiff(diff)}`);
    if (diff.after) this.project.write({ [diff.path]: textOf(diff.after) });
    else this.project.remove(diff.path);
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

  /** An agent takes a few steps. Before it ends, the user may save a file, or Banyan may be killed. */
  private async work(place: "lead" | "subagent" | "copy"): Promise<void> {
    const { reference, session } = this;
    const mode = this.pick<Mode>(["default", "auto"]);
    const byCommand = this.oneIn(2);
    const meanwhile = this.pick(["nothing", "nothing", "nothing", "save", "kill"]);
    const number = this.step;
    const name = place === "lead" ? "the lead" : `${place} ${number}`;
    // Copies lack secrets, and the sandbox hides them.
    const paths = PATHS.filter((path) => path !== ".env" || (mode === "default" && place !== "copy"));

    let tree = reference.disk;
    const steps = Array.from({ length: 1 + this.random(2) }, () => {
      const touched = new Set([this.pick(paths), ...(byCommand ? [this.pick(paths)] : [])]);
      const diffs = [...touched].map((path) => this.invent(tree, path, "agent", byCommand));
      tree = changed(tree, diffs);
      return diffs;
    });
    const means = byCommand ? "commands" : "edits";
    this.tell(`In ${mode}, ${name} works by ${means}: ${steps.map(describeAll).join("; then ")}`);

    // The last command in place is still running when the user saves or Banyan is killed.
    const gate = byCommand && place !== "copy" && meanwhile !== "nothing" ? `.git/gate-${number}` : undefined;
    const commands = steps.map((diffs) => diffs.map(commandFor).join(" && "));
    if (gate) commands.push(`${commands.pop()} && echo GATE$((1 + 1)) && until [ -e ${gate} ]; do sleep 0.01; done`);
    const calls = byCommand ? commands.map((command) => bash(command)) : steps.flat().flatMap(editsFor);
    const [text, cue, end] = [`Message ${number}.`, `Job ${number}.`, hold("Finished.")];
    if (place === "lead") this.model.always(text, ...calls, end);
    else {
      const input = { description: name, ...(place === "copy" && BACKGROUND) };
      this.model.always(text, agent("coder", cue, input), "Handed over.").on(cue, ...calls, end);
    }

    reference.messages.push({ text, since: reference.log.length });
    for (const rewind of this.rewinds) rewind.messages = undefined;
    const seen = this.client.updates.length;
    const hasWritten = () =>
      this.client.updates.slice(seen).some((update) => update.type === "delta" && update.delta.text.includes("GATE2"));
    await this.client.session("SetMode", { session: session.id, mode });
    await this.client.send(session.lead, text);
    await this.allowUntil(`the writes of ${name}`, gate ? hasWritten : () => end.requests.length > 0);

    const { id } = await this.client.run(place === "lead" ? session.lead : { description: name });
    const run = reference.runs.find((run) => run.id === id) ?? { id, name, steps: [] };
    if (!reference.runs.includes(run)) reference.runs.push(run);
    if (place === "copy") {
      run.work = differences(reference.disk, tree).filter(({ path }) => !byCommand || !IGNORED.includes(path));
    } else {
      for (const diffs of steps) {
        const doubtful = Boolean(gate) && meanwhile === "kill" && diffs === steps.at(-1);
        const changes = diffs.map((diff) => ({ ...diff, reverses: [], parts: [], doubtful }));
        run.steps.push(changes);
        reference.apply(changes);
      }
    }

    if (meanwhile !== "nothing") this.tell("Before it ends:");
    if (meanwhile === "save") {
      const free = PATHS.filter((path) => !gate || !pathsOf(steps.at(-1) ?? []).includes(path));
      this.save(this.invent(reference.disk, this.pick(free), "user", true));
    }
    if (meanwhile === "kill") {
      await this.restart("kill");
      await this.client.session("StopEverything", { session: session.id });
    }
    if (gate) this.project.write({ [gate]: "" });
    end.release();
    await this.client.idle(session);
  }

  /**
   * Sends a command that writes `changes`. Now and then, Banyan is killed at its first write. It must then have done all
   * or nothing, and in the second case the command is sent again, so that the order goes on in the same way.
   */
  private async decide<Reply>(changes: Change[], send: () => Promise<Reply>): Promise<Reply | undefined> {
    const before = this.reference.disk;
    this.reference.apply(changes);
    if (!this.oneIn(5) || differences(before, this.reference.disk).length === 0) return send();

    this.tell("At its first write:");
    const { child } = this.client.process;
    const folders = [".", ...new Set(PATHS.map(dirname))].filter((folder) => this.project.has(folder));
    const watchers = folders.map((folder) => watch(this.project.path(folder), () => child.kill("SIGKILL")));
    const reply = await send()
      .catch((error) => (error instanceof CommandFailed || !child.killed ? Promise.reject(error) : undefined))
      .finally(() => watchers.map((watcher) => watcher.close()));
    await this.restart("kill");
    if (reply !== undefined || !isDeepStrictEqual(filesIn(this.project), textsOf(before))) return reply;
    this.tell("Nothing was done, so it is sent again");
    return send();
  }

  private async accept(task: Run, commits: boolean): Promise<void> {
    const { reference } = this;
    const rest = reference.rest(task);
    const { files } = await this.client.review("Result", { run: task.id });
    const whole = this.oneIn(2);
    const chosen = (whole ? rest : this.some(rest)).map((diff) => {
      const hunks = hunksOf(diff);
      const hunk = whole || hunks.length === 1 ? undefined : this.random(hunks.length);
      const version = files.find((file) => file.diff.path === diff.path)?.version ?? "";
      const pick = { path: diff.path, version, hunks: hunk === undefined ? null : [hunk] };
      return { pick, part: hunks[hunk ?? -1] ?? diff };
    });
    const parts = chosen.map(({ part }) => part);
    const fields = { run: task.id, picks: whole ? null : chosen.map(({ pick }) => pick) };
    const { changes, conflicts } = reference.accept(task, parts);
    // What the files already held is accepted, but is nothing to undo.
    const written = changes.filter(({ before, after }) => !same(before, after));
    const asStep = written.length > 0 ? [written] : [];
    this.tell(`${commits ? "Commit" : "Accept"} ${whole ? "all" : "part"} of ${task.name}: ${describeAll(parts)}`);

    if (!commits) {
      const reply = await this.decide(conflicts.length > 0 ? [] : changes, () => this.client.review("Accept", fields));
      expect(pathsOf(reply ?? []), "the conflicts").toEqual(conflicts);
      if (conflicts.length === 0) task.steps.push(...asStep);
      return;
    }
    const diffs = reference.commit(parts);
    const reply = await this.client.review("Commit", { ...fields, message: "Take it" }).catch((error) => {
      if (diffs || !(error instanceof CommandFailed)) throw error;
    });
    if (diffs && conflicts.length === 0) {
      const ignored = pathsOf(parts).filter((path) => IGNORED.includes(path));
      expect(reply, "the commit").toMatchObject({ type: "done", files: diffs.length, ignored });
      task.steps.push(...asStep);
      reference.apply(changes);
      reference.head = changed(reference.head, diffs);
    } else if (reply) {
      expect(reply.type === "conflicts" ? pathsOf(reply.conflicts) : reply, "the refusal").toEqual(conflicts);
    }
    expectGit(this.project, reference);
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
    expect(pathsOf(preview.conflicts), "the preview's conflicts").toEqual(plan.conflicts);
    expectDiffs(preview.files, differences(reference.disk, changed(reference.disk, plan.changes)), "the preview");
    expect(doubtful, "the files that may be doubted").toEqual(expect.arrayContaining(preview.shared));
    if (plan.conflicts.length > 0) {
      await expect(this.client.review("Undo", { target, confirmed: false })).rejects.toThrow(CommandFailed);
    }

    const listed = pathsOf(differences(reference.disk, changed(reference.disk, plan.changes)));
    const keep = mayKeep && listed.length > 1 && this.oneIn(3) ? [this.pick(listed)] : [];
    const confirmed = [...plan.conflicts, ...preview.shared].some((path) => !keep.includes(path));
    const changes = plan.changes.filter(({ path }) => !keep.includes(path));
    this.tell(`  keeping [${keep}]${confirmed ? ", confirmed" : ""}: ${describeAll(changes)}`);
    const id = await this.decide(changes, () => this.client.review("Undo", { target, keep, confirmed }));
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
    const scope = this.pick(["run", "run", "run", "step", "step", "session"]);
    let target: UndoTarget = { type: "run", run: run.id, subtree: false };
    let [name, targets] = [run.name, reference.standing(run)];
    if (scope === "session") {
      target = { type: "run", run: this.session.lead, subtree: true };
      [name, targets] = ["the lead with its subagents", reference.standing(...reference.runs)];
    } else if (scope === "step") {
      const step = this.pick(run.steps.filter((changes) => changes.some(reference.stands)));
      const index = run.steps.indexOf(step);
      const steps = (await this.client.review("Steps", { run: run.id }))
        .filter((step) => step.run === run.id)
        .reverse();
      expect(
        steps.map(({ files, undone }) => [files.toSorted(), undone]),
        `the steps of ${run.name}`,
      ).toEqual(run.steps.map((changes) => [pathsOf(changes), changes.filter((one) => !reference.stands(one)).length]));
      target = { type: "step", run: run.id, step: steps[index]?.id ?? 0 };
      [name, targets] = [`step ${index + 1} of ${run.name}`, step.filter(reference.stands)];
    }
    if (reference.reverse(targets).changes.length === 0) {
      await expect(this.client.review("Undo", { target, confirmed: true })).rejects.toThrow("nothing to undo");
      return;
    }
    this.undos.push(await this.reverse(`Undo ${this.step} of ${name}`, target, targets, true));
  }

  private async redo({ id, name, changes }: Undone): Promise<void> {
    const target = { type: "undo", session: this.session.id, id } as const;
    this.undos = this.undos.filter((undone) => undone.id !== id);
    await this.reverse(`Take back: ${name}`, target, changes.filter(this.reference.stands), false);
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
    await this.redo(rewind);
    this.rewinds.pop();
    this.reference.messages = rewind.messages ?? this.reference.messages;
  }
}

for (let order = 1; order <= ORDERS; order++) {
  test(`order ${order} of seed ${SEED} loses no byte and shows no false label`, async ({ banyan, model }) => {
    const player = new Order(banyan, model, `${SEED} ${order}`);
    await player.play().catch((error: Error) => {
      const story = player.story.join("\n");
      error.message += `\n\nBANYAN_SEED=${SEED}, order ${order}:\n${story}\n`;
      throw error;
    });
  });
}
