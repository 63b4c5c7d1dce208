import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { script } from "../review/steps";
import { type Banyan, bash, expect, test } from "../support";
import { CLI } from "../support/paths";
import { inStore, UNASKED } from "./steps";

/** Runs a shell script in a project on a disk of 48 MB, which also holds Banyan's data. */
async function onSmallDisk(banyan: Banyan, commands: string): Promise<string> {
  const disk = banyan.scratch.write({ "disk/.keep": "" }).path("disk");
  const prelude = `exec 2>&1 </dev/null; export BANYAN_HOME=${disk}/data; cp -a . ${disk}/project; cd ${disk}/project
    banyan() { ${CLI} "$@"; }
    run() { banyan run ${UNASKED.join(" ")} "$@"; }
    free() { df --output=avail -B1 . | tail -1; }
    leave() { head -c $(($(free) - $1)) /dev/zero >> ../filler; }`;
  const mounts = ["--dev-bind", "/", "/", "--size", String(48 << 20), "--tmpfs", disk];
  return (await banyan.program("bwrap", [...mounts, "bash", "-c", `${prelude}\n${commands}`]).ended()).stdout;
}

const freeAt = (output: string, label: string) => Number(output.match(new RegExp(`${label} +(\\d+)`))?.[1]);

test("a run on a full disk says why it cannot start", async ({ banyan, model }) => {
  model.always("Hello", "Hi.");
  const output = await onSmallDisk(banyan, `run Hello; leave 0; run Hello; echo "exit $?"; rm ../filler; run Hello`);
  expect(output).toMatch(/its disk is full.*\nexit 1\n[\s\S]*Hi\./);
});

test("pruning gives the room back on a disk that is full", async ({ banyan, model }) => {
  model.on("Make noise", bash("head -c 12000000 /dev/urandom > noise"), bash("rm noise"), "Done.");
  const prune = `leave 0; banyan tasks prune --days 0; echo "exit $?"; echo free $(free)`;
  const output = await onSmallDisk(banyan, `run 'Make noise'; ${prune}`);
  expect(output).toContain("exit 0");
  expect(freeAt(output, "free")).toBeGreaterThan(11_000_000);
});

test("a file that there is no room to keep is left alone, and takes none", async ({ banyan, model }) => {
  model.on("Remove it", bash("rm noise"), "Tried.");
  const before = "head -c 28000000 /dev/urandom > noise; echo before $(free)";
  const output = await onSmallDisk(
    banyan,
    `${before}; banyan run --permission-mode auto 'Remove it'; echo after $(free); wc -c noise`,
  );
  expect((await model.request("Remove it", 1)).lastResult).toContain("too little room");
  expect(output).toContain("28000000 noise");
  expect(freeAt(output, "before") - freeAt(output, "after")).toBeLessThan(6_000_000);
});

test("an accept with hardly any room reports what is on disk", async ({ banyan, model }) => {
  const job = script(model, "coder", [bash("for n in 1 2 3; do head -c 500000 /dev/urandom > new$n; done")]);
  const output = await onSmallDisk(
    banyan,
    `run '${job.prompt}'; id=$(banyan tasks list | awk 'NR == 2 { print $1 }')
     for room in $(seq 1400000 150000 4000000); do
       rm -f ../filler; leave $room; banyan tasks accept $id; code=$?
       echo "outcome $code $(ls -A | grep -c -e ^new -e banyan) $(banyan tasks list | awk 'NR == 2 { print $5 }')"
       [ $code = 0 ] && break
     done`,
  );
  expect(new Set(output.match(/outcome .*/g))).toEqual(new Set(["outcome 1 0 awaiting", "outcome 0 3 accepted"]));
});

test("the snapshots stay under their cap", async ({ banyan, model }) => {
  banyan.settings({ limits: { snapshot_megabytes: 10 } });
  const steps = Array.from({ length: 10 }, () => bash("head -c 2000000 /dev/urandom > noise"));
  model.on("Make noise", ...steps, "Done.");
  model.on("Once more", bash("echo 1 > small"), "Done.");
  await banyan.run("Make noise", ...UNASKED);
  await banyan.run("Once more", ...UNASKED);
  expect(statSync(inStore(banyan, "snapshots.db")).size).toBeLessThan(10_000_000);
});

test("waiting tasks take about the room of their changes", async ({ banyan, model, project }) => {
  project.commit(Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`data/${n}`, randomBytes(100_000)])));
  const client = await banyan.client();
  const usedWith = async (tasks: number) => {
    for (let task = 0; task < tasks; task++) await client.complete(script(model, "coder", [bash("date > new")]).prompt);
    const { snapshots, copies } = await client.review("Prune", { days: 30 });
    return snapshots + copies;
  };
  const first = await usedWith(1);
  expect((await usedWith(5)) - first).toBeLessThan(1_000_000);
});
