import { agentsCommand, messageOf } from "../engine/client";
import type { AgentDraft, AgentFields, AgentRevision, AgentSave, Grant, Scope } from "../protocol";
import { Cell } from "../state/store";
import { dropDraft, findDraft, keepDraft } from "./drafts";

export interface EditState extends AgentDraft, AgentRevision {
  /** The saved text that the edit began from. */
  base: string;
  /** What the file holds now, while that differs from `base`; null when it is gone. */
  disk?: string | null;
  /** Why the last change or load did not take. */
  failure?: string;
  /** False until the engine has read the text once. */
  ready: boolean;
}

export const isDirty = (state: EditState) => state.key === null || state.text !== state.base;
export const draftOf = ({ key, scope, text }: EditState): AgentDraft => ({ key, scope, text });

/**
 * One document behind the form and the source view. The engine does all reading and rewriting. Its calls are made
 * one at a time, and an answer is dropped when the user has typed since.
 */
export class Edit {
  readonly state: Cell<EditState>;
  /** The item that the editor began with, which is a draft's id if the agent was new. */
  readonly #firstItem: string;
  /** The text that the form's values are applied to, so that changing a field back restores its bytes. */
  #anchor: string;
  #formLeads = false;
  #acceptedFields: AgentFields | null = null;
  #unread = true;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly project: string,
    item: string,
    scope: Scope,
  ) {
    const { key, base, text, ...kept } = findDraft(project, item) ?? { key: item, base: "", text: "", scope };
    this.#firstItem = item;
    this.#anchor = text;
    this.state = new Cell<EditState>({
      key,
      scope: kept.scope,
      base,
      text,
      fields: null,
      id: null,
      problems: [],
      ready: false,
    });
  }

  /** The file's key, or the draft's id while there is no file. */
  get item(): string {
    return this.state.get().key ?? this.#firstItem;
  }

  setFields(change: Partial<AgentFields>) {
    const { fields } = this.state.get();
    if (!fields) return;
    this.#formLeads = true;
    this.#change({ fields: { ...fields, ...change } });
  }

  setText(text: string, more: Partial<EditState> = {}) {
    this.#anchor = text;
    this.#formLeads = false;
    this.#change({ text, ...more });
  }

  setScope(scope: Scope) {
    this.#change({ scope });
  }

  /** Follows the file when there is nothing to lose, and otherwise notes that it changed. */
  refresh() {
    return this.#enqueue(() => this.#compareWithDisk()).catch((error) => this.#update({ failure: messageOf(error) }));
  }

  /** The draft with everything that has been typed so far. */
  settled(): Promise<AgentDraft> {
    return this.#enqueue(async () => draftOf(await this.#read()));
  }

  /** Gives nothing when there was nothing to save. `converts` writes even a text that is unchanged, as UTF-8. */
  save({ trusted, converts }: { trusted?: Grant[]; converts?: boolean } = {}): Promise<AgentSave | undefined> {
    return this.#enqueue(async () => {
      for (;;) {
        const state = await this.#read();
        if (!isDirty(state) && !converts) return undefined;
        const { project } = this;
        const outcome = await agentsCommand("Save", { project, draft: draftOf(state), base: state.base, trusted });
        if (outcome.type === "saved") this.#moveTo(outcome.key, { base: state.text, disk: undefined });
        if (outcome.type !== "changed_on_disk") return outcome;
        await this.#compareWithDisk();
        const { key, disk } = this.state.get();
        // A file that was only renamed is saved under its new name.
        if (key === state.key || disk !== undefined) return outcome;
      }
    });
  }

  /** Takes in what changed on disk, and gives the number of conflicts. */
  merge(): Promise<number> {
    return this.#enqueue(async () => {
      for (;;) {
        const { base, text, disk } = await this.#read();
        if (typeof disk !== "string") return 0;
        const merged = await agentsCommand("Merge", { base, draft: text, disk });
        if (this.#unread) continue;
        this.setText(merged.text, { base: disk, disk: undefined });
        return merged.conflicts;
      }
    });
  }

  #enqueue<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  #change(change: Partial<EditState>) {
    this.#unread = true;
    this.#update({ ...change, failure: undefined });
    void this.#enqueue(() => this.#read());
  }

  #update(change: Partial<EditState>) {
    const state = { ...this.state.get(), ...change };
    this.state.set(state);
    const { project, item } = this;
    if (!isDirty(state)) return dropDraft(project, item);
    keepDraft({ project, item, name: state.fields?.name ?? "", base: state.base, ...draftOf(state) });
  }

  #moveTo(key: string, change: Partial<EditState> = {}) {
    dropDraft(this.project, this.item);
    this.#update({ ...change, key });
  }

  async #read(): Promise<EditState> {
    while (this.#unread) {
      this.#unread = false;
      const state = this.state.get();
      const fields = this.#formLeads ? state.fields : null;
      const draft = { ...draftOf(state), text: this.#anchor };
      try {
        const revision = await agentsCommand("Revise", { project: this.project, draft, fields });
        if (this.#unread) continue;
        // The engine trims text, which would swallow a space that was just typed.
        this.#acceptedFields = fields ?? revision.fields;
        this.#update({ ...revision, fields: this.#acceptedFields, ready: true });
      } catch (error) {
        if (!this.#unread) this.#update({ fields: this.#acceptedFields, failure: messageOf(error) });
      }
    }
    return this.state.get();
  }

  /** What the file holds, after following it if it was renamed. */
  async #readDisk(): Promise<string | null | undefined> {
    const { project } = this;
    const state = this.state.get();
    if (state.key === null) return undefined;
    const disk = await agentsCommand("Source", { project, key: state.key });
    if (disk !== null) return disk;
    const key = await agentsCommand("FindRenamed", { project, draft: draftOf(state), base: state.base });
    // Unsaved work on that file must not be replaced by this.
    if (key === null || findDraft(project, key)) return null;
    this.#moveTo(key);
    return agentsCommand("Source", { project, key });
  }

  async #compareWithDisk() {
    const disk = await this.#readDisk();
    const state = this.state.get().ready ? await this.#read() : this.state.get();
    if (disk === undefined || disk === state.base) this.#change({ disk: undefined });
    else if (disk === state.text) this.#change({ base: disk, disk: undefined });
    else if (disk !== null && !isDirty(state)) this.setText(disk, { base: disk, disk: undefined });
    else this.#change({ disk });
  }
}
