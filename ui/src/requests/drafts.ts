import { store } from "../state/storage";
import { Table, useEntry } from "../state/store";

export interface QuestionReply {
  labels: string[];
  words: string;
}

/** What the user has written or chosen on a request's card so far. */
interface AnswerDraft {
  /** Set while the user is refusing. */
  note?: string;
  plan?: string;
  replies?: QuestionReply[];
}

const STORAGE_KEY = "requests.drafts";
/** A request that ends without an answer from this window leaves its draft behind. */
const MAX_DRAFTS = 50;

const drafts = new Table<AnswerDraft>(MAX_DRAFTS);
const stored: [string, AnswerDraft][] = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]");
for (const [id, draft] of stored) drafts.set(id, draft);

export function setAnswerDraft(id: string, draft: AnswerDraft | undefined) {
  drafts.set(id, draft);
  store(STORAGE_KEY, JSON.stringify([...drafts.entries()]));
}

/** The same in each view that shows the request, and after a restart. */
export function useAnswerDraft(id: string) {
  const draft = useEntry(drafts, id) ?? {};
  return [draft, (change: AnswerDraft) => setAnswerDraft(id, { ...draft, ...change })] as const;
}
