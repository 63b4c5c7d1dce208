import { catalogue } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  backends: { process: "process", tmux: "tmux", iterm2: "iTerm2" },
  runsIn: (backend: string) => `Works outside the app: ${backend}`,
  leftRunning: "These go on even if you quit, and Banyan catches up when it returns:",

  agents: "Where agents work",
  backend: "Default backend",
  backendHint:
    "A call or a definition can name another. Outside the app, an agent works in a copy and outlives the app.",
  choices: {
    "in-process": "In the app",
    auto: "tmux or iTerm2, for background agents",
    process: "A process of its own",
    tmux: "A tmux window",
    iterm2: "An iTerm2 tab",
  },
  hosts: "Hosts",
  noHosts: "No host is set up. A host is another machine with Banyan on it.",
  addHost: "Add a host",
  editHost: (name: string) => `Edit ${name}`,
  edit: "Edit",
  remove: "Remove",
  test: "Test",
  testing: "Testing…",
  ready: "Ready",
  ownKeys: "its own keys",
  forwardedKeys: "your keys",

  name: "Name",
  nameHint: "What a call or a definition gives as its backend.",
  nameTaken: "This name is in use.",
  address: "Address",
  addressHint: "A destination for your ssh, such as me@build, or tcp://127.0.0.1:PORT or tls://HOST:PORT.",
  program: "Path of banyan",
  programHint: "Only if it is not on the PATH there, or in ~/.local/bin or ~/.cargo/bin.",
  token: "Token",
  tokenHint: "From the file that banyan worker --listen names. Leave it empty to keep the one for this address.",
  certificate: "Certificate to trust",
  certificateHint: "A PEM file on this machine. Leave it empty to trust the system's authorities.",
  forwardKeys: "Forward the key of each agent's model. Otherwise the host uses its own.",
  withoutMyHooks: "Let agents work there without my own tool hooks and those of plugins.",
  save: "Save and test",
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
