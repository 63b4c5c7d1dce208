/**
 * A stand-in for a code host, on loopback. The real git, gh and glab reach it as their proxy, under names that exist
 * nowhere else. Its repositories are real bare ones, served by `git http-backend`.
 */

import { execFileSync, spawn } from "node:child_process";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Banyan } from "../support";

export const GITHUB = "github.example.test";
export const GITLAB = "gitlab.example.test";
/** Its name does not tell its kind. */
export const UNNAMED = "code.example.test";
export const TOKEN = "dummy-token-of-the-host";

export interface Job {
  name: string;
  state: "passed" | "pending" | "failed";
  log?: string;
}

export interface Comment {
  author: string;
  text: string;
  place?: [path: string, line: number];
}

export interface Pull {
  number: number;
  /** Repositories, like `acme/shop`. */
  source: string;
  target: string;
  branch: string;
  base: string;
  title: string;
  description: string;
  isDraft: boolean;
  state: "open" | "merged" | "closed";
  jobs: Job[];
  comments: Comment[];
}

export interface Call {
  method: string;
  url: URL;
  body: string;
}

/** A status, and text or JSON. */
export type Answer = [status: number, body: unknown, headers?: Record<string, string>];

export class CodeHost {
  readonly pulls: Pull[] = [];
  readonly repositories: string[] = [];
  /** Every request to its API, with the token that came along. */
  readonly calls: (Call & { token: string })[] = [];
  /** Awaited before each request is answered. */
  before: (call: Call) => unknown = () => {};
  /** Awaited when a request has had its effect, and before its answer is sent. */
  after: (call: Call) => unknown = () => {};
  /** Git must then sign in. */
  isPrivate = false;
  private readonly sockets = new Set<Socket>();
  private readonly proxy = createServer();

  constructor(
    private readonly banyan: Banyan,
    private readonly api: (host: CodeHost, call: Call) => Answer,
  ) {}

  async start(): Promise<this> {
    const { scratch, env } = this.banyan;
    const names = [GITHUB, GITLAB, UNNAMED];
    const request =
      "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test -keyout host.key " +
      `-out host.pem -addext subjectAltName=${names.map((name) => `DNS:${name}`).join()}`;
    execFileSync("openssl", request.split(" "), { cwd: scratch.root, env, stdio: "pipe" });
    const keys = { key: scratch.read("host.key"), cert: scratch.read("host.pem") };
    const secure = createSecureServer(keys, (incoming, response) => {
      this.serve(incoming, response).catch((error) => response.writeHead(500).end(String(error)));
    });
    this.proxy.on("connect", ({ url }: IncomingMessage, socket: Socket) => {
      this.sockets.add(socket.on("error", () => {}));
      if (!names.some((name) => url === `${name}:443`)) return void socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      secure.emit("connection", socket);
    });
    await new Promise<void>((done) => this.proxy.listen(0, "127.0.0.1", done));
    env.HTTPS_PROXY = `http://127.0.0.1:${(this.proxy.address() as AddressInfo).port}`;
    env.SSL_CERT_FILE = env.GIT_SSL_CAINFO = scratch.path("host.pem");
    Object.assign(env, { DO_NOT_TRACK: "1", GLAB_SEND_TELEMETRY: "false" });
    return this;
  }

  stop(): void {
    for (const socket of this.sockets) socket.destroy();
    this.proxy.close();
  }

  folder(repository: string): string {
    return this.banyan.scratch.path(`host/${repository}.git`);
  }

  /** Runs git in one of its repositories. */
  git(repository: string, ...args: string[]): string {
    const options = { cwd: this.folder(repository), env: this.banyan.env, stdio: "pipe" } as const;
    return execFileSync("git", args, { ...options, encoding: "utf8" }).trimEnd();
  }

  /** Gives it the project's commits, and the project a remote for it. */
  add(repository: string, remote: string, address: string): void {
    const { project } = this.banyan;
    this.repositories.push(repository);
    project.git("clone", "--quiet", "--bare", ".", this.folder(repository));
    this.git(repository, "config", "http.receivepack", "true");
    project.git("remote", "add", remote, address);
    project.git("fetch", "--quiet", this.folder(repository), `refs/heads/*:refs/remotes/${remote}/*`);
  }

  open(pull: Pick<Pull, "source" | "target" | "branch" | "base"> & Partial<Pull>): Pull {
    const number = 412 + this.pulls.length;
    const whole: Pull = {
      number,
      title: "",
      description: "",
      isDraft: false,
      state: "open",
      jobs: [],
      comments: [],
      ...pull,
    };
    this.pulls.push(whole);
    return whole;
  }

  /** The only one. */
  get pull(): Pull {
    const [pull, ...others] = this.pulls;
    if (!pull || others.length > 0) throw new Error(`There are ${this.pulls.length} pull requests.`);
    return pull;
  }

  /** Empty when the branch is missing. */
  head({ source, branch }: Pick<Pull, "source" | "branch">): string {
    return this.git(source, "for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`);
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse) {
    const { method = "", headers } = incoming;
    const bytes = await buffer(incoming);
    const call = { method, url: new URL(`https://${headers.host}${incoming.url}`), body: bytes.toString() };
    await this.before(call);
    const token = String(headers["private-token"] ?? headers.authorization?.split(" ")[1] ?? "");
    let answer: Answer;
    if (call.url.pathname.includes(".git/")) {
      const isLetIn = !this.isPrivate || atob(token).endsWith(`:${TOKEN}`);
      answer = isLetIn ? await this.serveGit(incoming, call, bytes) : [401, "", { "www-authenticate": "Basic" }];
    } else {
      this.calls.push({ ...call, token });
      answer = token === TOKEN ? this.api(this, call) : [401, { message: "Bad credentials" }];
    }
    await this.after(call);
    const [status, body, more] = answer;
    const isJson = typeof body !== "string" && !Buffer.isBuffer(body);
    response.writeHead(status, { "content-type": isJson ? "application/json" : "text/plain", ...more });
    response.end(isJson ? JSON.stringify(body) : body);
  }

  private async serveGit({ headers }: IncomingMessage, { method, url }: Call, bytes: Buffer): Promise<Answer> {
    const env = {
      ...this.banyan.env,
      GIT_PROJECT_ROOT: this.banyan.scratch.path("host"),
      GIT_HTTP_EXPORT_ALL: "1",
      REQUEST_METHOD: method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: headers["content-type"],
      HTTP_CONTENT_ENCODING: headers["content-encoding"],
    };
    const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
    backend.stdin.on("error", () => {}).end(bytes);
    const printed = await buffer(backend.stdout);
    const end = printed.indexOf("\r\n\r\n");
    const field = (name: string) => printed.subarray(0, end).toString().match(`${name}: ([^\r]*)`)?.[1];
    const type = { "content-type": field("Content-Type") ?? "text/plain" };
    return [Number.parseInt(field("Status") ?? "200", 10), printed.subarray(end + 4), type];
  }
}
