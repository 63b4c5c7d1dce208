import { mkdirSync } from "node:fs";
import { bash, expect, test } from "../../tests/support";
import { pathOf, source } from "./inputs";
import { cli, counted, heading, median, program, row, steps, times } from "./measure";

const FILES = 30_000;
const ROUNDS = 3;

test.for(["bypassPermissions", "auto"])("unpack, %s", async (mode, { banyan, model, project }) => {
  for (let file = 0; file < FILES; file++) project.write({ [pathOf(file)]: source(file, 30) });
  const archive = project.path("files.tar");
  await program(banyan, "tar", ["cf", archive, "packages"]);
  heading(banyan, `Unpacking ${counted(FILES, "files")} in ${mode}`);

  const outside = [];
  for (const folder of times(ROUNDS, (round) => banyan.home.path(`outside-${round}`))) {
    mkdirSync(folder);
    outside.push(await program(banyan, "tar", ["xf", archive, "-C", folder]));
  }
  row("Outside Banyan", median(outside));
  const unpack = (round: number) => bash(`mkdir new-${round} && tar xf files.tar -C new-${round} && echo unpacked`);
  await steps(
    banyan,
    model,
    times(ROUNDS, (round) => ["As a command, all recorded", unpack(round), "unpacked"]),
    mode,
  );

  const [session] = await banyan.json<{ lead: string }[]>("sessions", "list");
  await cli(banyan, `Undoing all ${ROUNDS}`, "tasks", "undo", session?.lead ?? "");
  expect(times(ROUNDS, (round) => project.has(`new-${round}`))).not.toContain(true);
});
