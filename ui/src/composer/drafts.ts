import type { ImageContent } from "../controls/Images";
import { store } from "../state/storage";
import { Table, useEntry } from "../state/store";

export interface Draft {
  text: string;
  images: ImageContent[];
}

const HISTORY_LENGTH = 100;
/** Longer prompts are left out of the history, which shares a few megabytes of storage with the drafts. */
const HISTORY_ENTRY_LIMIT = 10_000;

export const EMPTY_DRAFT: Draft = { text: "", images: [] };
const drafts = new Table<Draft>();

/** Text is kept across restarts, and images until the window closes. */
export function getDraft(key: string): Draft {
  return drafts.get(key) ?? { text: localStorage.getItem(`draft/${key}`) ?? "", images: [] };
}

export function setDraft(key: string, change: Partial<Draft>) {
  const draft = { ...getDraft(key), ...change };
  drafts.set(key, draft);
  store(`draft/${key}`, draft.text);
}

export function moveDraft(from: string, to: string) {
  setDraft(to, getDraft(from));
  setDraft(from, EMPTY_DRAFT);
}

export function useDraft(key: string): Draft {
  return useEntry(drafts, key) ?? getDraft(key);
}

/** Newest first. */
export function promptHistory(project: string): string[] {
  return JSON.parse(localStorage.getItem(`history/${project}`) ?? "[]");
}

export function rememberPrompt(project: string, prompt: string) {
  if (!prompt || prompt.length > HISTORY_ENTRY_LIMIT) return;
  const others = promptHistory(project).filter((other) => other !== prompt);
  store(`history/${project}`, JSON.stringify([prompt, ...others].slice(0, HISTORY_LENGTH)));
}
