import type { AgentDraft } from "../protocol";
import { Cell } from "../state/store";

/** Unsaved work, which outlives the screen and the window. */
export interface KeptDraft extends AgentDraft {
  project: string;
  /** An entry's key, or an id of its own for a new agent. */
  item: string;
  name: string;
  /** The saved text that it began from. */
  base: string;
}

const STORAGE_KEY = "agents.drafts";

export const drafts = new Cell<KeptDraft[]>(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]"));

export function findDraft(project: string, item: string): KeptDraft | undefined {
  return drafts.get().find((draft) => draft.project === project && draft.item === item);
}

function store(all: KeptDraft[]) {
  drafts.set(all);
  localStorage.setItem(STORAGE_KEY, JSON.stringify(all));
}

export function keepDraft(draft: KeptDraft) {
  const old = findDraft(draft.project, draft.item);
  store(old ? drafts.get().map((other) => (other === old ? draft : other)) : [...drafts.get(), draft]);
}

export function dropDraft(project: string, item: string) {
  const old = findDraft(project, item);
  if (old) store(drafts.get().filter((other) => other !== old));
}

/** Starts an agent that has no file yet, and gives its item. */
export function newDraft(project: string, text: string): string {
  const item = `new:${crypto.randomUUID()}`;
  keepDraft({ project, item, name: "", key: null, scope: "project", base: "", text });
  return item;
}

const editorIds = new Map<string, string>();

/** Names an item's editor. */
export const editorId = (item: string) => editorIds.get(item) ?? item;

/** Keeps an editor as it is when its new agent is saved, or its file is renamed. */
export function handOverEditor(item: string, key: string) {
  editorIds.set(key, editorId(item));
  // Another file may come to have the old path.
  editorIds.set(item, crypto.randomUUID());
}
