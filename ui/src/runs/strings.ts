import { catalogue, plural } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  runs: "Runs",
  readOnly: "read-only",
  background: "background",
  worktree: "worktree",
  teammate: "teammate",
  rerun: "rerun",
  awaitReview: (files: number) => plural(files, "file awaits review", "files await review"),
  silent: "silent",
  silentFor: "Nothing has come from it for a while.",
  queued: "Queued",
  thinking: "Thinking…",
  compacting: "Compacting its history…",
  idle: "Idle",
  stopped: "Stopped",
  failed: "Failed",
  interrupted: "Interrupted",
  needs: { approval: "Needs your approval", questions: "Has a question for you", plan: "Has a plan for you" },
  waitingFor: (agent: string, count: number) => (count > 1 ? `Waiting for ${count} tasks` : `Waiting for ${agent}`),
  retryingIn: (wait: string, cause: string) => `Retrying in ${wait}: ${cause}`,
  offline: (cause: string) => `Offline, and will go on by itself: ${cause}`,
  usingTool: (tool: string, subject: string) => {
    const verbs: Record<string, string> = {
      Read: "Reading",
      Write: "Writing",
      Edit: "Editing",
      Grep: "Searching for",
      Glob: "Looking for",
      Bash: "Running",
      WebFetch: "Fetching",
    };
    return `${verbs[tool] ?? tool} ${subject}`;
  },
  ownCost: "Its own cost",
  total: (cost: string) => `${cost} in all`,
  tokens: (count: number) => plural(count, "token"),
  spentOf: (spent: string, limit: string) => `${spent} of ${limit}`,
  cached: (percent: number) => `${percent}% cached`,
  resumeWorkflow: "Run failed or changed steps",
  retry: "Retry",
  tryNow: "Try now",
  moveToBackground: "Move to background",
  openRun: "Open run",
  budget: "Budget…",
  sessionBudget: "Budget for this session",
  runBudget: (agent: string) => `Budget for ${agent} and its subagents`,
  budgetHelp: "Checked before each request. Leave a field empty for no limit.",
  dollars: "Dollars",
  tokenLimit: "Tokens",
  minutes: "Minutes of work",
  used: (amount: string) => `Used: ${amount}`,
  unpriced: "A model here has no known price, so under a budget in dollars its requests are refused.",
  enterPrices: "Enter prices",
  todos: "To do",
  todosDone: (done: number, all: number) => `${done} of ${all}`,
  todoStates: { pending: "To do", in_progress: "In progress", completed: "Done" },
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
