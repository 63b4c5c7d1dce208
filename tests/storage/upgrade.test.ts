import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { containing } from "../review/steps";
import { type Banyan, bash, expect, test } from "../support";
import { CLI } from "../support/paths";
import { Folder } from "../support/project";
import { sqlite } from "./steps";

// The archive is a home folder, /mnt/user, as version 0.1.0 left it. In the project ~/shop, one lead changed three
// files, another wrote a draft that was undone, and a third has a task that waits in its copy.
const EDITED = "f5fe1f5bfdcc4f";
const UNDONE_LEAD = "a7cecd243017f9";
const TASK = "1a056d3be75f1d";

function unpack(home: Folder) {
  execFileSync("tar", ["-xf", join(import.meta.dirname, "format-1.tar.xz"), "-C", home.root]);
  return new Folder(home.path("shop"));
}

type Cli = (...args: string[]) => ReturnType<Banyan["cli"]>;

async function expectWhole(cli: Cli, shop: Folder) {
  const sessions: { id: string; lead: string }[] = JSON.parse((await cli("sessions", "list", "--json")).stdout);
  expect(sessions).toHaveLength(3);
  expect((await cli("sessions", "search", "greeting")).stdout).toContain("The greeting is changed.");
  expect((await cli("tasks", "setup")).stdout).toBe("true\n");
  expect((await cli("doctor")).stdout).toContain("The journal and the snapshots are intact.");

  expect(await cli("tasks", "accept", TASK)).toMatchObject({ code: 0 });
  expect([shop.read("prices.txt"), shop.has("stock.txt")]).toEqual(["tea 3\n", false]);
  expect(await cli("tasks", "redo", UNDONE_LEAD)).toMatchObject({ code: 0 });
  expect(shop.read("draft.txt")).toBe("draft\n");

  const [lead, numbers] = [sessions.find(({ id }) => id === EDITED)?.lead ?? "", shop.read("numbers.txt")];
  expect(await cli("tasks", "undo", lead)).toMatchObject({ code: 0 });
  expect([shop.read("greeting.txt"), shop.read("old.txt"), shop.has("numbers.txt")]).toEqual([
    "hello\n",
    "old\n",
    false,
  ]);
  await cli("tasks", "redo", lead);
  expect(shop.read("numbers.txt")).toBe(numbers);
}

test("what version 0.1.0 stored opens whole where it was", async ({ banyan }) => {
  const shop = unpack(new Folder(banyan.scratch.path("mnt/user")));
  const mounts = ["--dev-bind", "/", "/", "--bind", banyan.scratch.path("mnt"), "/mnt", "--chdir", "/mnt/user/shop"];
  const env = { HOME: "/mnt/user", BANYAN_HOME: undefined };
  await expectWhole((...args) => banyan.program("bwrap", [...mounts, CLI, ...args], { env }).ended(), shop);
});

test("it also opens whole in another place, where its waiting agent goes on", async ({ banyan, model }) => {
  const shop = unpack(banyan.home);
  const cli: Cli = (...args) => banyan.cli(args, { cwd: shop.root });
  expect(await cli("sessions", "move", "/mnt/user/shop")).toMatchObject({ code: 0 });

  model.always("Delegate the price list", "Noted.");
  model.on("Keep the log", bash("git log --format=%s > log.txt"), "Kept.");
  const client = await banyan.client([], { cwd: shop.root });
  await client.session("Send", { run: TASK, content: [{ type: "text", text: "Keep the log" }] });
  await client.run(TASK, (run) => run.status === "completed" && run.review.offer?.files === 4);
  await client.quit();
  await expectWhole(cli, shop);
  expect(shop.read("log.txt")).toBe("Add prices\nStart\n");
});

test("the upgrade waits until the earlier version has quit", async ({ banyan }) => {
  const shop = unpack(banyan.home);
  const move = () => banyan.cli(["sessions", "move", "/mnt/user/shop"], { cwd: shop.root });
  const earlier = await sqlite(banyan, banyan.data.path("changes/snapshots.db"), "PRAGMA user_version");
  expect(earlier.value).toBe(1);
  expect(await move()).toMatchObject({ code: 1, stderr: containing("while an earlier Banyan has it open") });
  await earlier.close();
  expect(await move()).toMatchObject({ code: 0 });
});
