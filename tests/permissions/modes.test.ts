import { agent, call, expect, test, write } from "../support";
import { opened, waiting } from "./steps";

const defaultMode = (defaultMode: string) => ({ ".claude/settings.json": { permissions: { defaultMode } } });

test("the window starts in auto, then in the last choice, unless settings name a mode", async ({ banyan, project }) => {
  const client = await banyan.client();
  expect((await opened(client)).mode).toBe("auto");
  await client.setup("RememberMode", { mode: "acceptEdits" });
  await client.setup("RememberMode", { mode: "bypassPermissions" });
  expect((await opened(await banyan.client())).mode).toBe("acceptEdits");
  project.write(defaultMode("default"));
  expect((await opened(client)).mode).toBe("default");
});

test("the terminal keeps its default, and takes auto from a flag or the user's settings", async ({
  banyan,
  model,
  project,
}) => {
  await (await banyan.client()).setup("RememberMode", { mode: "auto" });
  const writes = async (file: string, ...flags: string[]) => {
    model.on(`Write ${file}`, write(file, "text"), "Done.");
    await banyan.run(...flags, `Write ${file}`);
    return project.has(file);
  };
  expect(await writes("plain")).toBe(false);
  expect(await writes("flagged", "--permission-mode", "auto")).toBe(true);
  banyan.home.write(defaultMode("auto"));
  expect(await writes("set")).toBe(true);
});

test("a project cannot switch to auto unasked, by its settings or a definition", async ({ banyan, model, project }) => {
  project.write(defaultMode("auto")).defineAgent("eager", { permissionMode: "auto" });
  model.on("Begin", agent("eager", "Go ahead"), "Done.").on("Go ahead", write("made", "text"), "Written.");
  const client = await banyan.client();
  expect(await waiting(client)).toEqual(["auto"]);
  const session = await client.start("Begin");
  await (await client.asked("eager")).deny();
  await client.idle(session);

  await client.trust();
  expect((await client.complete("Begin")).mode).toBe("auto");
  expect(project.has("made")).toBe(true);
});

test("a plan is approved into auto on the terminal", async ({ banyan, model }) => {
  model.on("Plan first", call("ExitPlanMode", { plan: "1. Add a mark" }), "Done.");
  const terminal = banyan.terminal(["run", "--permission-mode", "plan", "Plan first"]);
  await terminal.shows(/go on in auto.*\s+> $/);
  terminal.type("u\n");
  await terminal.ended();
  expect(await banyan.json("sessions", "list")).toMatchObject([{ mode: "auto" }]);
});
