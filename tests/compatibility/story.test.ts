import type { SessionSummary } from "../../ui/src/protocol";
import { storedJobs } from "../extensions/steps";
import { search, use } from "../servers/support";
import { agent, type Banyan, bash, call, edit, expect, read, type ScriptedModel, test, until, write } from "../support";
import { group, leadIsIdle, request, send, transcript } from "../window/steps";
import { heard, setUpShop, TOTAL } from "./shop";

const PROMPT = "/ship @docs/ticket.md with @agent-fixer";
const [LEAD, FIXER, CHECKER] = ["Resolve the ticket", "Mend the sum", "Vet the version"];
const ANSWER = "The total now includes tax. 税额已计入。";

function tell(banyan: Banyan, model: ScriptedModel): void {
  setUpShop(banyan);
  banyan.settings({ web: { searxng_url: model.url } });
  model.routes.set("/search", () => ({
    results: [{ url: "https://tax.test/", title: "VAT", content: "It is added." }],
  }));
  model.routes.set("/rates", () => ({ standard: "twenty percent" }));
  model.on(
    LEAD,
    [read(TOTAL), read(".env"), call("Skill", { skill: "changelog", args: "the tax fix" })],
    search("echo"),
    [
      use("mcp__docs__echo", { message: "totals" }),
      use("mcp__notes__read_text_file", { path: banyan.home.path("notes/pricing.txt") }),
      use("mcp__plugin_release_desk__whereabouts"),
    ],
    [call("WebSearch", { query: "vat" }), call("WebFetch", { url: `${model.url}/rates`, prompt: "The rate" })],
    agent("fixer", FIXER),
    agent("release:checker", CHECKER),
    call("CronCreate", { cron: "0 9 1 7 *", prompt: "Look for new tax rates." }),
    ANSWER,
  );
  model.on(
    FIXER,
    [read(TOTAL), bash("rm -rf src"), bash("printenv STAGE")],
    edit(TOTAL, "net - tax;", "net + tax;   "),
    "The sign was wrong.",
  );
  model.on(
    CHECKER,
    [call("Skill", { skill: "release:versioning" }), call("mcp__docs__echo", { message: "ready" })],
    "Publish 1.0.1.",
  );
}

function expectAll(text: string, ...parts: string[]): void {
  expect(
    parts.filter((part) => !text.includes(part)),
    text,
  ).toEqual([]);
}

/** What must hold after the story, whichever client told it. */
async function expectOutcome(banyan: Banyan, model: ScriptedModel): Promise<void> {
  const { home, project } = banyan;
  const first = await model.request(LEAD);
  const frozen = ["British English", "before a release", "small functions", "port 5433", "subjects as orders"];
  expectAll(first.system, ...frozen, "changelog: Writes", "release:versioning", "Assisted-by: an agent");
  expectAll(first.user, "freeze ends", "last commit is Add billing", "come out too low", "names the agent fixer");
  expect(first.raw).not.toMatch(/in cents|ES modules|under Unreleased|mcp__docs__echo/);
  expectAll((await model.request(LEAD, 1)).raw, "in cents", "ES modules", "Put the tax fix under Unreleased");

  const last = await model.request(LEAD, 7);
  expect([last.system, last.tools]).toEqual([first.system, first.tools]);
  const results = last.results.join("\n");
  expectAll(results, "Read(.env) denies", "Echo: totals", "Round half up", `in ${project.root}`);
  expectAll(results, "It is added.", "twenty percent", "The sign was wrong.", "Publish 1.0.1.");

  const fixer = await model.request(FIXER, 2);
  expectAll(fixer.system, ...frozen, "under Unreleased");
  expect(fixer.system).not.toContain("Assisted-by");
  expectAll(fixer.results.join("\n"), "A hook blocked this call: Nothing is deleted here.", "staging");
  const checker = await model.request(CHECKER, 1);
  expectAll(checker.raw, "release/1.2.0/checklist.md", "A fix raises the patch.", "Echo: ready");

  expect(project.read(TOTAL)).toBe("export const total = (net, tax) => net + tax;\n");
  expect(project.git("status", "--porcelain")).toBe(` M ${TOTAL}\n`);
  expect(storedJobs(banyan)).toMatchObject([{ prompt: "Look for new tax rates." }]);
  expect(home.has(".claude/plugins/data/release-acme/last-start")).toBe(true);
  expect(model.requests.filter(({ raw }) => raw.includes("dummy-stripe"))).toEqual([]);
  await until("the Stop hook", () => heard(banyan).includes("Stop"));
  const subagent = ["SubagentStart", "SubagentStop"];
  expect(heard(banyan).slice(0, 7)).toEqual(["SessionStart", "UserPromptSubmit", ...subagent, ...subagent, "Stop"]);
}

test("a Claude Code project, user folder and plugin work in the command line", async ({ banyan, model }) => {
  tell(banyan, model);
  expect(await banyan.run("--trust", PROMPT)).toMatchObject({ code: 0, stdout: `${ANSWER}\n` });
  await expectOutcome(banyan, model);
  expect(heard(banyan).at(-1)).toBe("SessionEnd");
  await banyan.noStrays();

  model.on("Announce version 1.0.1", "Announced.").on(/summar/i, "Tax is added now.");
  expect((await banyan.run("--trust", "--continue", "/release:announce 1.0.1")).stdout).toBe("Announced.\n");
  expect((await banyan.run("--trust", "--continue", "/compact")).code).toBe(0);
  expect(heard(banyan)).toContain("PreCompact");

  const id = (await banyan.json<SessionSummary[]>("sessions", "list"))[0]?.id ?? "";
  expect(await banyan.json("sessions", "search", "税额")).toMatchObject([{ session: { id } }]);
  const exported = await banyan.cli(["sessions", "export", id]);
  expectAll(exported.stdout, "fixer", "Nothing is deleted here.", "Echo: totals");
  const doctor = await banyan.cli(["doctor", "--trust"]);
  expect(doctor.code).toBe(0);
  expect(doctor.stdout.match(/not supported.*/g)).toEqual(["not supported, and ignored: `statusLine`"]);
});

test("a Claude Code project, user folder and plugin work in the window", async ({ banyan, model }) => {
  tell(banyan, model);
  const window = await banyan.window();
  const trust = window.css("dialog.dialog");
  for (const grant of ["STAGE=staging", "mcp__docs__echo", "hooks/guard", "hooks/format", "docs: node", "/ship runs"]) {
    await trust.shows(grant);
  }
  await window.screenshot("compatibility-trust");
  await window.button("Trust this folder").click();
  await trust.disappears();
  await window.shows("statusLine");

  await window.resize(1440, 900);
  await send(window, PROMPT);
  await window.shows(ANSWER);
  await leadIsIdle(window);
  await expectOutcome(banyan, model);
  const log = transcript(window);
  await log.shows("Stop hook");
  await group(window, "fixer").click();
  await log.shows(/Blocked by a PreToolUse hook.*\s+Nothing is deleted here/);
  await window.screenshot("compatibility-fixer");
  await log.evaluate("element.scrollTop = 0");
  await log.shows("The freeze ends on Friday.");
  await log.css('[data-tool="mcp__docs__echo"] .tool-line').click();
  await log.shows("Echo: totals");
  await window.screenshot("compatibility-lead");

  model.on("Note it down", write("NOTES.md", "Tax is added.\n"), "Noted.");
  await send(window, "Note it down");
  await until("the Notification hook", () => heard(banyan).includes("Notification"));
  await until("the request to be in view", async () => {
    await window.press("Control+j");
    return (await request(window).count()) > 0;
  });
  await request(window)
    .button(/^Allow(?! for)/)
    .click();
  await window.shows("Noted.");
  await leadIsIdle(window);

  await window.button(/^Schedule\s*1$/).click();
  await window.shows("Look for new tax rates.");
  await window.press("Control+k");
  await window.role("combobox", "Search").type("税额");
  await window.role("option").having("税额已计入").click();
  await window.css("[data-found=true]").shows(ANSWER);

  await window.close();
  await window.ended();
  expect(heard(banyan).at(-1)).toBe("SessionEnd");
  await until("the servers to end", () => !banyan.strays().some(({ command }) => /^\S*node /.test(command)));
});
