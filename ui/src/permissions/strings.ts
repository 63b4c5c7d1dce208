import type { RuleEffect, RuleSubject } from "../protocol";
import { catalogue } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  sandbox: "Sandbox",
  sandboxWorks: "The sandbox works on this computer.",
  sandboxMeans: "Commands that run in it need no approval.",
  sandboxFails: "The sandbox does not work here.",
  sandboxCause: (cause: string) => `Commands are asked about, because ${cause}`,

  rules: "Rules",
  noRules: "No rule is in force. When an agent asks, “Always allow” adds one.",
  hosts: "Hosts",
  noHosts: "No host is listed. When a command in the sandbox connects to one, you are asked.",
  effects: { allow: "Allow", ask: "Ask", deny: "Deny" } satisfies Record<RuleEffect, string>,
  meanings: {
    allow: (act: string) => `Agents may ${act} unasked.`,
    ask: (act: string) => `Agents ask each time before they ${act}.`,
    deny: (act: string) => `Agents may never ${act}.`,
  } satisfies Record<RuleEffect, unknown>,
  subjects: {
    tool: (tool: string) => `use ${tool}`,
    input: (input: string) => `call it with ${input}`,
    command: (command: string) => `run “${command}”`,
    command_prefix: (command: string) => `run “${command}” with any arguments`,
    read: (path: string) => `read ${path}`,
    edit: (path: string) => `change ${path}`,
    fetch: (host: string) => `fetch pages from ${host}`,
    agent: (name: string) => `start the agent ${name}`,
    skill: (name: string) => `use the skill ${name}`,
    host: (host: string) => `connect to ${host} from the sandbox`,
    registries: (_: string) => "connect to the package registries from the sandbox",
  } satisfies Record<RuleSubject, unknown>,
  managed: "Managed",
  removeRule: "Remove…",
  removeTitle: "Remove this rule?",
  removeHelp: (file: string) =>
    `It is deleted from ${file}, so it ends wherever that file is read, in Claude Code too.`,
  remove: "Remove",

  trust: "Trust",
  trusted: (name: string) => `${name} is trusted. Whatever it adds or changes later waits for you.`,
  untrusted: (name: string) => `${name} is not trusted, so what it asks for is off unless you chose it.`,
  asksNothing: (name: string) => `${name} asks for nothing, so agents can work in it without trust.`,
  trustFolder: "Trust this folder…",
  inForce: "On",
  off: "Off",
  trustGrant: "Trust",
  turnOff: "Turn off",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
