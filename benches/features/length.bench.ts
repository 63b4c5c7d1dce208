/** What must not cost more as a session grows. */

import { bash, call, expect, test } from "../../tests/support";
import { command, counted, heading, steps, type Timed, times } from "./measure";

const TURNS_PER_MESSAGE = 100;
/** Enough for the CPU time to span many ticks. */
const REPEATS = 100;

test.for([
  { turns: 200, compacts: true },
  { turns: 4000, compacts: true },
  { turns: 200, compacts: false },
  { turns: 4000, compacts: false },
])("length, $turns turns, compacted: $compacts", async ({ turns, compacts }, { banyan, model }) => {
  let [readsLeft, turn, modelMs] = [0, 0, 0];
  // With this usage, only the user compacts.
  const usage = { input: 1000 };
  model.always(/^/, (request) => {
    // It has parsed and checked the whole history by now.
    modelMs += Date.now() - request.received;
    model.requests.length = 0;
    if (readsLeft-- <= 0) return { text: "Done.", usage };
    return { calls: [call("Read", { file_path: "README.md", limit: ++turn })], usage };
  });
  let client = await banyan.client();
  const session = await client.complete("Begin");
  const wake = async () => {
    await client.send(session.lead, "Go on.");
    await client.idle(session);
  };
  const compact = async () => {
    await client.session("Compact", { run: session.lead, focus: "" });
    await client.idle(session);
  };
  for (let done = 0; done < turns; done += TURNS_PER_MESSAGE) {
    if (compacts && done % 200 === 0 && done > 0) await compact();
    readsLeft = TURNS_PER_MESSAGE - 1;
    await wake();
  }
  expect(turn).toBe(turns - turns / TURNS_PER_MESSAGE);

  heading(banyan, `A lead after ${counted(turns, "turns")}, ${compacts ? "compacted every 200" : "never compacted"}`);
  await client.quit();
  client = await banyan.client();
  const measure = (name: string, work: () => Promise<void>) => command(client, name, work, () => modelMs);
  await measure("The first wake in a new process", wake);
  await measure(counted(REPEATS, "wakes"), async () => {
    for (let left = REPEATS; left > 0; left--) await wake();
  });
  await measure("The next compaction", compact);
  await measure(`${REPEATS} wakes, each with a compaction`, async () => {
    for (let left = REPEATS; left > 0; left--) await wake().then(compact);
  });
  expect(client.events("compacted")).toHaveLength(REPEATS + 1);
});

test.for([3, 30_000])("length, %i files changed", async (files, { banyan, model }) => {
  heading(banyan, `A lead that has changed ${counted(files, "files")}`);
  const read = (turn: number): Timed => ["A step", call("Read", { file_path: "README.md", limit: turn + 1 }), "Sample"];
  await steps(banyan, model, [
    ["The command that made them", bash(`mkdir made && cd made && seq ${files} | xargs touch`), ""],
    ...times(REPEATS, read),
  ]);
});
