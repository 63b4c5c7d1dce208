import type { SessionSummary } from "../../ui/src/protocol";
import { occurrences } from "../engine/steps";
import { say } from "../extensions/steps";
import { agent, BACKGROUND, bash, type Client, call, expect, hold, test, write } from "../support";
import { BYPASS } from "./steps";

/** To just before the user's message with this text. */
async function rewindTo(client: Client, { id }: SessionSummary, text: string) {
  const points = await client.review("RewindPoints", { session: id });
  const target = { type: "rewind", session: id, seq: points.find((point) => point.text === text)?.seq ?? 0 } as const;
  const preview = await client.review("PreviewUndo", { target });
  const undo = await client.review("Undo", { target });
  const takeBack = () => client.review("Undo", { target: { type: "undo", session: id, id: undo } });
  return { preview, takeBack };
}

const messages = async (client: Client, { id }: SessionSummary) =>
  (await client.review("RewindPoints", { session: id })).map(({ text }) => text);

test("a result that arrived after the message is delivered again, unless its task is rewound too", async ({
  banyan,
  model,
}) => {
  const slow = hold("EARLY-FINDING");
  model.always("Start one", agent("explorer", "Search slowly", BACKGROUND), "Started.").on("Search slowly", slow);
  model.always("Start another", agent("explorer", "Search fast", BACKGROUND), "Ok.").on("Search fast", "LATE-FINDING");
  model.on("Go on", "Going on.");
  const client = await banyan.client();
  const session = await client.start("Start one");
  await slow.reached();
  await client.run(session.lead, { status: "completed" });
  await client.send(session.lead, "Start another");
  await model.request("Search fast");
  slow.release();
  await client.idle(session);

  const { takeBack } = await rewindTo(client, session, "Start another");
  await client.run(session.lead, ({ mailbox }) => mailbox.length === 1);
  await takeBack();
  await client.run(session.lead, ({ mailbox }) => mailbox.length === 0);
  await rewindTo(client, session, "Start another");
  await say(client, session, "Go on");
  const { raw } = await model.request("Go on");
  expect([occurrences(raw, "EARLY-FINDING"), occurrences(raw, "LATE-FINDING")]).toEqual([1, 0]);
});

test("a team, its board, its members' memory and the to-do list go back with the conversation", async ({
  banyan,
  model,
}) => {
  const found = call("TeamCreate", { team_name: "crew" });
  const todos = call("TodoWrite", { todos: [{ content: "Plan", status: "pending", activeForm: "Planning" }] });
  const tell = (message: string) => call("SendMessage", { to: "ann", message });
  model.always("Found it", [found, agent("explorer", "Stand by", { name: "ann", team_name: "crew" })], "Ok.");
  model.always("Brief her", [call("TaskCreate", { subject: "Chore" }), todos, tell("A secret")], "Ok.");
  model.always("Ask her", tell("A question"), "Ok.").on("Start over", found, "Ok.");
  model.on("Stand by", "Ready.").on("A secret", "Noted.").on("A question", "No idea.");
  const client = await banyan.client();
  const session = await client.complete("Found it");
  await say(client, session, "Brief her");
  await client.run(session.lead, ({ team, todos }) => team.board.length === 1 && todos.length === 1);

  await rewindTo(client, session, "Brief her");
  await client.run(session.lead, ({ team, todos }) => team.members.length === 1 && !team.board[0] && !todos[0]);
  await say(client, session, "Ask her");
  const { raw } = await model.request("A question");
  expect([raw.includes("Stand by"), raw.includes("A secret")]).toEqual([true, false]);

  const { takeBack } = await rewindTo(client, session, "Found it");
  await client.run(session.lead, ({ team }) => team.name === null);
  await takeBack();
  await client.run(session.lead, ({ team }) => team.name === "crew");
  await rewindTo(client, session, "Found it");
  await say(client, session, "Start over");
  expect((await model.request("Start over", 1)).lastResult).toContain("You lead the team crew");
});

test("two rewinds are taken back in turn, and everything returns", async ({ banyan, model, project }) => {
  const wishes = ["First", "Second", "Third"];
  for (const wish of wishes) model.on(wish, write(wish, "1"), "Done.");
  const client = await banyan.client();
  const session = await client.complete("First", BYPASS);
  await say(client, session, "Second");
  await say(client, session, "Third");
  const state = async () => [await messages(client, session), wishes.filter((wish) => project.has(wish))];

  const late = await rewindTo(client, session, "Third");
  const early = await rewindTo(client, session, "Second");
  expect(await state()).toEqual([["First"], ["First"]]);
  await expect(late.takeBack()).rejects.toThrow("Only the latest rewind");
  await early.takeBack();
  expect(await state()).toEqual([wishes.slice(0, 2), wishes.slice(0, 2)]);
  await late.takeBack();
  expect(await state()).toEqual([wishes, wishes]);
  await client.run(session.lead, ({ review }) => review.rewind === null);
});

test("undoing the take-back of a rewind can itself be taken back", async ({ banyan, model, project }) => {
  model.on("Make it", write("made", "1"), "Done.");
  const client = await banyan.client();
  const session = await client.complete("Make it", BYPASS);
  const run = session.lead;
  const step = await (await rewindTo(client, session, "Make it")).takeBack();
  const id = await client.review("Undo", { target: { type: "step", run, step } });
  expect(project.has("made")).toBe(false);
  expect((await client.review("Changes", { run, subtree: true })).undone).toBe(id);
  expect((await banyan.cli(["tasks", "redo", run])).code).toBe(0);
  expect(project.has("made")).toBe(true);
});

test("a rewind to before an undo brings the files back, and the label follows", async ({ banyan, model, project }) => {
  model.on("Make it", agent("coder", "Write it"), "Made.").on("Write it", write("new.txt", "1"), "Written.");
  model.on("Thanks", "Welcome.");
  const client = await banyan.client();
  const session = await client.complete("Make it", BYPASS);
  await say(client, session, "Thanks");
  const { id: run } = await client.run("coder");
  const undo = await client.review("Undo", { target: { type: "run", run, subtree: true } });

  const { preview, takeBack } = await rewindTo(client, session, "Thanks");
  expect([preview.files.map(({ diff }) => diff.path), project.has("new.txt")]).toEqual([["new.txt"], true]);
  await client.run(run, ({ review }) => review.undone === null);
  await takeBack();
  expect(project.has("new.txt")).toBe(false);
  await client.run(run, ({ review }) => review.undone === undo);
});

test("a rewind says beforehand what stays: a waiting task, and files whose snapshots were pruned", async ({
  banyan,
  model,
  project,
}) => {
  model.always("Begin", [write("own.txt", "1"), agent("coder", "Work apart", BACKGROUND)], "Ok.");
  model.on("Work apart", write("apart.txt", "1"), "Done.");
  await banyan.run("Begin", "--permission-mode", "acceptEdits");
  await banyan.cli(["tasks", "prune", "--days", "0"]);
  const [session] = await banyan.json<SessionSummary[]>("sessions", "list");
  if (!session) throw new Error("no session");
  const { preview } = await rewindTo(await banyan.client(), session, "Begin");
  expect(preview.gaps).toEqual([expect.stringContaining("pruned"), expect.stringContaining("keeps its conversation")]);
  expect(project.has("own.txt")).toBe(true);
});

test("a rewind past an undo that overwrote later work gives the files as they were", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({ f: "x\n" });
  model.on("First", agent("coder", "Write A"), "Done.").on("Write A", bash("echo A > f"), "Done.");
  model.on("Second", bash("echo B > f"), "Done.");
  const client = await banyan.client();
  const session = await client.complete("First", BYPASS);
  await say(client, session, "Second");
  const { id: run } = await client.run("coder");
  await client.forceUndo({ type: "run", run, subtree: true });
  const { preview } = await rewindTo(client, session, "First");
  expect([preview.conflicts, project.read("f")]).toEqual([[], "x\n"]);
});
