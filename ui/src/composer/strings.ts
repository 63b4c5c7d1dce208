import type { Mode } from "../protocol";
import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  message: "Message",
  starting: "Starting…",
  describeTask: "Describe a task",
  messageTo: (agent: string) => `Message ${agent}`,
  withHints: (prompt: string, mentions: boolean) =>
    `${prompt}, ${mentions ? "@ a file or an agent," : "or"} / for commands`,
  theLead: "the lead",
  to: (agent: string) => `To: ${agent}`,
  send: "Send",
  queue: "Queue",
  escape: "Esc",
  model: "Model",
  connectModel: "Connect a model",
  manageModels: "Manage models…",
  effort: (effort?: string) => (effort ? `${effort} effort` : "Effort"),
  defaultEffort: "The model's default",
  lead: { label: "Lead", detail: "Works itself, and delegates where that helps" },
  coordinator: { label: "Coordinator", detail: "Only reads and delegates; its workers write and run" },
  modeHelp: {
    default: "Edits and commands wait for you",
    acceptEdits: "Edits in the project go ahead",
    auto: "Edits and sandboxed commands go ahead",
    plan: "Changes nothing until you approve a plan",
    dontAsk: "Only what your rules allow",
    bypassPermissions: "Everything that no rule forbids",
  } satisfies Record<Mode, string>,
  contextShare: (percent: number) => `context ${percent}%`,
  contextTokens: (tokens: string) => `context ${tokens}`,
  contextDetail: (used: string, window?: string) => (window ? `${used} of ${window} tokens` : `${used} tokens`),
  showContext: "Show what it was sent",
  compactNow: "Compact now",
  compactHelp: "Replace the history with a summary; add what to keep in focus",
  nothingToCompact: "There is nothing to compact yet.",
  attach: "Attach images",
  pastedImage: "The pasted image",
  removeImage: "Remove image",
  notAnImage: (name: string) => `${name} cannot be attached. Use a PNG, JPEG, GIF or WebP image.`,
  imageTooLarge: (name: string, limit: string) => `${name} cannot be attached. An image may have ${limit} at most.`,
  tooManyImages: (limit: number) => `A message may have ${limit} images at most.`,
  suggestions: "Suggestions",
  queued: "Queued",
  queuedMessages: "Queued messages",
  queuedText: "Queued message",
  images: (count: number) => plural(count, "image"),
  edit: "Edit",
  withdraw: "Withdraw",
  unreadMail: (count: number) => `${plural(count, "result")} will be read with your next message.`,

  attempts: "Attempts",
  attemptCount: (count: number) => plural(count, "attempt"),
  attemptsHelp: ["The lead takes the message, as usual", "Each in its own copy; the checks pick the best"],
  startAttempts: (count: number) => `Start ${count} attempts`,
  budgetForAll: "Budget for all, in dollars",
  noLimit: "No limit",
  badBudget: "The budget must be a number above 0.",
  estimate: (cost: string, samples: number) =>
    `Likely cost: ${cost}, ${samples > 0 ? `going by ${plural(samples, "earlier task")}` : "if the task is small"}.`,
  overBudget: "That is over the budget.",
  noEstimate: "The cost is unknown, since a model has no price.",
  rankedBy: "Ranked by",
  noChecks: "This project has no checks to rank the attempts by.",
  confirmChecks: "Set up checks…",
  editChecks: "Edit checks…",
  seeOnlyMessage: "The attempts get this message, and not the conversation.",
  noImagesInAttempts: "Attempts take no images. Remove them, or choose one attempt.",

  dropCache: "Throw away the prompt cache?",
  switchAnyway: "Switch",
  cacheWarning: (tokens: string) =>
    `The provider has cached ${tokens} tokens of this conversation. With another model or effort, the next request reads them again at full price. Compacting first makes that cheaper.`,
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
