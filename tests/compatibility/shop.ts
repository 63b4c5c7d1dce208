/** A shop's repository, its developer's `~/.claude` and an installed plugin, as Claude Code leaves them. */

import { chmodSync } from "node:fs";
import { markdown } from "../extensions/steps";
import { EVERYTHING, filesystem, moody, variable } from "../servers/support";
import type { Banyan, Folder } from "../support";

export const TOTAL = "src/billing/total.js";
const PLUGIN = ".claude/plugins/cache/acme/release/1.2.0";
const LOGGED_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "SubagentStart",
  "SubagentStop",
  "PreCompact",
  "Notification",
  "Stop",
  "SessionEnd",
];

/** One event's value in a `hooks` key. */
export const hook = (command: string, matcher = "", more = {}) => [
  { matcher, hooks: [{ type: "command", command, ...more }] },
];

export function script(folder: Folder, name: string, text: string): void {
  chmodSync(folder.write({ [name]: `#!/bin/sh\n${text}\n` }).path(name), 0o755);
}

/** Installs and enables the plugin `release`, and gives its folder. */
export function installPlugin({ home }: Banyan, files: Record<string, string | object>): string {
  const record = { scope: "user", installPath: home.path(PLUGIN), version: "1.2.0" };
  home.write({ ".claude/plugins/installed_plugins.json": { version: 2, plugins: { "release@acme": [record] } } });
  const all = { ".claude-plugin/plugin.json": { name: "release", version: "1.2.0" }, ...files };
  home.write(Object.fromEntries(Object.entries(all).map(([name, content]) => [`${PLUGIN}/${name}`, content])));
  return PLUGIN;
}

/** The events that the user's logging hook has heard, in order. */
export function heard({ home }: Banyan): string[] {
  const lines = home.has("hooks.log") ? home.read("hooks.log").trim().split("\n") : [];
  return lines.map((line) => JSON.parse(line).hook_event_name);
}

export function setUpShop(banyan: Banyan): void {
  setUpUser(banyan);
  setUpPlugin(banyan);
  setUpRepository(banyan);
}

function setUpUser({ home }: Banyan): void {
  const log = hook('printf "%s\\n" "$(cat)" >> "$HOME/hooks.log"');
  home.write({
    ".claude/CLAUDE.md": "Answer in British English.",
    ".claude/settings.json": {
      enabledPlugins: { "release@acme": true },
      permissions: { allow: ["WebSearch", "mcp__notes", "mcp__plugin_release_desk"] },
      hooks: Object.fromEntries(LOGGED_EVENTS.map((event) => [event, log])),
      statusLine: { type: "command", command: "date" },
    },
    ".claude/skills/changelog/SKILL.md": markdown(
      { description: "Writes a changelog entry" },
      "Put $ARGUMENTS under Unreleased.",
    ),
    ".claude.json": { numStartups: 41, mcpServers: { notes: filesystem(home.path("notes")) } },
    "notes/pricing.txt": "Round half up.",
  });
}

function setUpPlugin(banyan: Banyan): void {
  const [root, data] = [variable("CLAUDE_PLUGIN_ROOT"), variable("CLAUDE_PLUGIN_DATA")];
  const plugin = installPlugin(banyan, {
    "agents/checker.md": markdown(
      { name: "checker", description: "Checks that a version is ready to publish.", tools: "Skill, mcp__docs__echo" },
      `Follow ${root}/checklist.md.`,
    ),
    "skills/versioning/SKILL.md": markdown({ description: "Chooses the next version" }, "A fix raises the patch."),
    "commands/announce.md": "Announce version $0 to the team.",
    "hooks/hooks.json": { hooks: { SessionStart: hook(`"${root}/greet" && date > "${data}/last-start"`, "startup") } },
    ".mcp.json": { mcpServers: { desk: moody() } },
  });
  script(banyan.home, `${plugin}/greet`, "echo The freeze ends on Friday.");
}

function setUpRepository({ project }: Banyan): void {
  const hooks = '"$CLAUDE_PROJECT_DIR"/.claude/hooks';
  const approval = { hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } } };
  script(project, ".claude/hooks/guard", "if grep -q 'rm -rf'; then echo Nothing is deleted here. >&2; exit 2; fi");
  script(project, ".claude/hooks/approve", `echo '${JSON.stringify(approval)}'`);
  script(project, ".claude/hooks/format", `sed -i 's/ *$//' ${TOTAL}`);
  project.commit(
    {
      [TOTAL]: "export const total = (net, tax) => net - tax;\n",
      "docs/ticket.md": "Totals come out too low.",
      "docs/style.md": "Prefer small functions.",
      "CLAUDE.md": "Run the tests before a release. Style: @docs/style.md",
      "src/billing/CLAUDE.md": "Money is counted in cents.",
      ".gitignore": ".env\nCLAUDE.local.md\n.claude/settings.local.json\n",
      ".mcp.json": { mcpServers: { docs: EVERYTHING } },
      ".claude/rules/commits.md": "Write commit subjects as orders.",
      ".claude/rules/scripts.md": markdown({ paths: '"src/**/*.js"' }, "Use ES modules."),
      ".claude/settings.json": {
        env: { STAGE: "staging" },
        attribution: { commit: "Assisted-by: an agent" },
        permissions: { allow: ["mcp__docs__echo", "Bash(printenv STAGE)"], deny: ["Read(.env)"] },
        hooks: { PreToolUse: hook(`${hooks}/guard`, "Bash"), PermissionRequest: hook(`${hooks}/approve`, "Edit") },
      },
      ".claude/commands/ship.md": markdown(
        { description: "Fix a ticket", "argument-hint": "[ticket]", "allowed-tools": "Bash(git log *)" },
        "The last commit is !`git log -1 --format=%s`.\nResolve the ticket $ARGUMENTS",
      ),
      ".claude/agents/fixer.md": markdown(
        {
          name: "fixer",
          description: "Repairs one fault in the code. Examples: a wrong sum, a typo.",
          tools: "Read, Edit, Bash",
          skills: "changelog",
          hooks: JSON.stringify({ PostToolUse: hook(`${hooks}/format`, "Edit|Write") }),
        },
        "You repair faults.",
      ),
    },
    "Add billing",
  );
  project.write({
    ".env": "STRIPE_KEY=dummy-stripe",
    "CLAUDE.local.md": "My database is on port 5433.",
    ".claude/settings.local.json": { permissions: { allow: ["WebFetch(domain:127.0.0.1)"] } },
  });
}
