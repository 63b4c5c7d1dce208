import { execFileSync, spawn } from "node:child_process";
import { chmodSync, readdirSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import {
  BACKGROUND,
  Banyan,
  test as base,
  CLI,
  type Client,
  processesIn,
  type Running,
  shellQuote,
  until,
} from "../support";

export const HOST_KEY = "dummy-key-of-the-host";

/** A port on loopback whose connections can be cut. */
export class Cable {
  private readonly sockets = new Set<Socket>();
  private isCut = false;
  private readonly server;

  constructor(serve: (socket: Socket) => void) {
    this.server = createServer((socket) => {
      socket.on("error", () => {});
      if (this.isCut) return void socket.destroy();
      this.sockets.add(socket);
      serve(socket);
    }).unref();
  }

  async open(): Promise<number> {
    await new Promise<void>((done) => this.server.listen(0, "127.0.0.1", done));
    return (this.server.address() as AddressInfo).port;
  }

  cut(): void {
    this.isCut = true;
    for (const socket of this.sockets) socket.destroy();
  }

  mend(): void {
    this.isCut = false;
  }
}

/** Puts a shell script ahead of the real program. */
export function shadow(banyan: Banyan, program: string, script: string): void {
  banyan.scratch.write({ [`bin/${program}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(banyan.scratch.path(`bin/${program}`), 0o755);
  banyan.env.PATH = `${banyan.scratch.path("bin")}:${banyan.env.PATH}`;
}

/** Starts OpenSSH on `host`, and lets the `ssh` of `user` in. Neither side reads this machine's own ssh files. */
export async function serveSsh(user: Banyan, host: Banyan) {
  const file = (name: string) => host.scratch.path(name);
  for (const key of ["host_key", "user_key"]) {
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(key)], { env: host.env });
  }
  const variables = Object.entries(host.env).map(([name, value]) => `"${name}=${value}"`);
  host.scratch.write({
    sshd_config: `HostKey ${file("host_key")}
      AuthorizedKeysFile ${file("user_key.pub")}
      StrictModes no
      PasswordAuthentication no
      KbdInteractiveAuthentication no
      PermitUserRC no
      SetEnv ${variables.join(" ")}
      ForceCommand cd "$HOME" && eval "$SSH_ORIGINAL_COMMAND"\n`,
    known_hosts: `test-host ${host.scratch.read("host_key.pub")}`,
    ssh_config: `IdentityFile ${file("user_key")}
      IdentitiesOnly yes
      IdentityAgent none
      HostKeyAlias test-host
      UserKnownHostsFile ${file("known_hosts")}
      GlobalKnownHostsFile none\n`,
  });
  shadow(user, "ssh", `exec /usr/bin/ssh -F ${shellQuote(file("ssh_config"))} "$@"`);
  const cable = new Cable((socket) => {
    const options = { cwd: host.scratch.root, env: {} };
    const sshd = spawn("/usr/sbin/sshd", ["-i", "-e", "-q", "-f", file("sshd_config")], options);
    sshd.stdin.on("error", () => {});
    socket.pipe(sshd.stdin);
    sshd.stdout.pipe(socket);
    socket.on("close", () => sshd.stdin.destroy());
  });
  return { cable, address: `ssh://127.0.0.1:${await cable.open()}`, program: CLI };
}

/** Starts `banyan worker --listen` on `host`. */
export async function listen(host: Banyan, ...args: string[]) {
  const listener = host.program(CLI, ["worker", "--listen", "127.0.0.1:0", ...args]);
  await listener.prints(/tokens\/own/);
  const cable = new Cable((socket) => {
    const onward = connect(Number(/:(\d+)\./.exec(listener.stderr)?.[1]), "127.0.0.1").on("error", () => {});
    socket.pipe(onward).pipe(socket);
    socket.on("close", () => onward.destroy());
  });
  return { cable, port: await cable.open(), token: host.data.read("tokens/own") };
}

export function workersOf(machine: Banyan): Running[] {
  return processesIn(machine.scratch.root).filter(({ command }) => /^\S+banyan worker .*--agent /.test(command));
}

export function workerOf(machine: Banyan): Promise<Running> {
  return until("a worker", () => workersOf(machine)[0]);
}

export async function isTidy(machine: Banyan): Promise<void> {
  const left = () => [...workersOf(machine), ...readdirSync(machine.data.path("workers"))];
  await until("the workers and their folders to go", () => left().length === 0, {
    state: () => JSON.stringify(left()),
  });
}

/** Waits until the journal of the machine's only worker holds an event of this kind. */
export async function relayed(machine: Banyan, kind: string): Promise<void> {
  const [worker] = readdirSync(machine.data.path("workers"));
  await until(`the worker to get ${kind}`, () => machine.data.read(`workers/${worker}/journal.db-wal`).includes(kind));
}

/** What the run said and did, as its session stored it. */
export async function story(client: Client, run: string): Promise<string[]> {
  return (await client.transcript(run)).flatMap(({ body }) => {
    if (body.type === "replied") return body.turn.calls.map(({ name }) => name).concat(body.turn.text || []);
    return body.type === "tool_finished" ? body.output.outcome : [];
  });
}

/** `host` is a second machine, which reaches the same model with a key of its own. */
export const test = base.extend<{ host: Banyan }>({
  host: async ({ model }, use) => {
    const host = new Banyan(model);
    host.env.ANTHROPIC_API_KEY = HOST_KEY;
    await use(host);
    await host.dispose();
  },
});

/** The input that starts a background agent on the host that `addHost` adds. */
export const REMOTE = { ...BACKGROUND, backend: "build" };

/** Serves `host` over ssh, and names it `build` in the settings. */
export async function addHost(banyan: Banyan, host: Banyan) {
  const { address, program } = await serveSsh(banyan, host);
  banyan.settings({ workers: { hosts: { build: { address, program } } } });
  return { address, program };
}
