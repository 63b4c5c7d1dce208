import type { Command } from "../../ui/src/protocol";
import { expect, hold, test, text } from "../support";

test("a bad line gets a failure, and the worker goes on", async ({ banyan, project }) => {
  const list = { area: "session", command: { type: "List", project: project.root } };
  const lines = ["not json", "", { id: "odd", command: { area: "nowhere" } }, { id: "good", command: list }];
  const stdin = lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\r\n");
  const { code, stdout } = await banyan.cli(["worker"], { stdin });
  const answers = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(code).toBe(0);
  expect(answers).toHaveLength(3);
  expect(answers).toEqual(
    expect.arrayContaining([
      { id: null, failure: { code: "other", message: expect.stringContaining("Expected") } },
      { id: "odd", failure: { code: "other", message: expect.stringContaining("nowhere") } },
      { id: "good", reply: [] },
    ]),
  );
});

test("a command that is sent twice is taken once", async ({ banyan, model }) => {
  model.on("Begin", "Begun.").on("Once more", "Again.");
  const client = await banyan.client();
  const session = await client.complete("Begin");
  const send: Command = { area: "session", command: { type: "Send", run: session.lead, content: text("Once more") } };
  await client.execute(send, "the same id");
  await client.execute(send, "the same id");
  await client.idle(session);
  expect(client.events("mail_posted")).toHaveLength(2);
});

test("closing stdin ends the worker and leaves its work resumable", async ({ banyan, model }) => {
  const answer = hold("Finished later.");
  model.on("Keep going", answer);
  const client = await banyan.client();
  await client.start("Keep going");
  await answer.reached();
  expect((await client.quit()).code).toBe(0);
  answer.release();
  expect((await banyan.run("--continue")).stdout).toBe("Finished later.\n");
});
