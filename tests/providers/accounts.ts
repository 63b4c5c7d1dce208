/** Strict stand-ins for the services that issue credentials. Each rule that they enforce is their maker's. */

import { createHash, createHmac, createSign, createVerify, generateKeyPairSync, randomUUID } from "node:crypto";
import { chmodSync } from "node:fs";
import { type Banyan, type Client, expect, type ModelRequest, type ScriptedModel } from "../support";

const newKeys = () => generateKeyPairSync("rsa", { modulusLength: 2048 });
const sha256 = (text: string) => createHash("sha256").update(text).digest();
const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");
const form = (body: string) => Object.fromEntries(new URLSearchParams(body));

/** Puts a shell script on the PATH. */
export function program(banyan: Banyan, name: string, script: string) {
  banyan.scratch.write({ [`bin/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(banyan.scratch.path(`bin/${name}`), 0o755);
  banyan.env.PATH = `${banyan.scratch.path("bin")}:${banyan.env.PATH}`;
}

export const AWS = { id: "AKIDEXAMPLE", secret: "dummy-aws-secret", token: "dummy-aws-session" };

/** Computes Signature Version 4 anew from what arrived. */
export function expectSigned({ headers, url, raw }: ModelRequest, region: string) {
  const time = String(headers["x-amz-date"]);
  expect(time).toMatch(/^\d{8}T\d{6}Z$/);
  expect(headers["x-amz-security-token"]).toBe(AWS.token);
  const scope = [time.slice(0, 8), region, "bedrock", "aws4_request"];
  const names = ["host", "x-amz-date", "x-amz-security-token"];
  const lines = names.map((name) => `${name}:${headers[name]}\n`).join("");
  const path = url.split("/").map(encodeURIComponent).join("/");
  const canonical = ["POST", path, "", lines, names.join(";"), sha256(raw).toString("hex")].join("\n");
  const statement = ["AWS4-HMAC-SHA256", time, scope.join("/"), sha256(canonical).toString("hex")].join("\n");
  let signature: Buffer = Buffer.from(`AWS4${AWS.secret}`);
  for (const text of [...scope, statement]) signature = createHmac("sha256", signature).update(text).digest();
  expect(headers.authorization).toBe(
    `AWS4-HMAC-SHA256 Credential=${AWS.id}/${scope.join("/")}, SignedHeaders=${names.join(";")}, Signature=${signature.toString("hex")}`,
  );
}

export const GOOGLE_TOKEN = "dummy-google-token";

/** What `gcloud auth application-default login` leaves behind. */
export function googleUser(banyan: Banyan, model: ScriptedModel) {
  const grant = { client_id: "id", client_secret: "a&b", refresh_token: "1//dummy" };
  const file = { type: "authorized_user", token_uri: `${model.url}/token`, ...grant };
  banyan.home.write({ ".config/gcloud/application_default_credentials.json": file });
  model.routes.set("/token", (_, body) => {
    expect(form(body)).toEqual({ grant_type: "refresh_token", ...grant });
    return { access_token: GOOGLE_TOKEN, expires_in: 3599 };
  });
}

export function googleServiceAccount(banyan: Banyan, model: ScriptedModel) {
  const { publicKey, privateKey } = newKeys();
  const [client_email, token_uri] = ["robot@example.invalid", `${model.url}/token`];
  const private_key = String(privateKey.export({ type: "pkcs8", format: "pem" }));
  banyan.home.write({ "robot.json": { type: "service_account", client_email, private_key, token_uri } });
  banyan.env.GOOGLE_APPLICATION_CREDENTIALS = banyan.home.path("robot.json");
  model.routes.set("/token", (_, body) => {
    const { grant_type, assertion = "" } = form(body);
    const [header, claims = "", signature = ""] = assertion.split(".");
    expect(grant_type).toBe("urn:ietf:params:oauth:grant-type:jwt-bearer");
    expect(createVerify("RSA-SHA256").update(`${header}.${claims}`).verify(publicKey, signature, "base64url")).toBe(
      true,
    );
    const { iss, aud, scope, iat, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
    expect([iss, aud, scope]).toEqual([client_email, token_uri, "https://www.googleapis.com/auth/cloud-platform"]);
    expect(exp - iat).toBeLessThanOrEqual(3600);
    return { access_token: GOOGLE_TOKEN, expires_in: 3599 };
  });
}

const SCOPE = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct";
const CLIENT = "oaiapp_dummy";
export const EMAIL = "user@example.invalid";

/** OpenAI's sign-in service, and the user's browser. */
export class ChatGpt {
  /** The query of each visit to the sign-in page. */
  readonly visits: Record<string, string>[] = [];
  accessToken = "";
  refreshToken = "";
  renewals = 0;
  /** What the next tokens are like. */
  grant: { scope: string; expires_in: number; claims?: object; forged?: boolean } = { scope: SCOPE, expires_in: 3600 };
  private readonly keys = newKeys();
  private readonly resource: string;

  constructor(
    banyan: Banyan,
    private readonly model: ScriptedModel,
  ) {
    this.resource = `${model.url}/v1`;
    banyan.settings({ models: { providers: { chatgpt: { url: this.resource } } } });
    const key = { ...this.keys.publicKey.export({ format: "jwk" }), kid: "one" };
    const models = [
      { slug: "gpt-6.2-sol", visibility: "list", context_window: 272_000 },
      { slug: "internal", visibility: "hide" },
    ];
    model.routes.set("/v1/models", () => ({ models }));
    model.routes.set("/.well-known/jwks.json", () => ({ keys: [key] }));
    model.routes.set("/api/accounts/oauth/token", (_, body) => this.token(form(body)));
    model.routes.set("/api/accounts/oauth/revoke", (_, body) => {
      expect(form(body)).toEqual({ token: this.refreshToken, token_type_hint: "refresh_token", client_id: CLIENT });
      this.refreshToken = "";
      return {};
    });
  }

  /** Opens the address, and comes back to Banyan with `answer`. */
  async visit(address: string, answer: Record<string, string> = { code: "dummy-code" }): Promise<Response> {
    const url = new URL(address);
    const query = Object.fromEntries(url.searchParams);
    this.visits.push(query);
    expect(url.origin + url.pathname).toBe(`${this.model.url}/api/accounts/authorize`);
    const isNew = query.client_id === "dynamic_agent_client";
    expect(query).toEqual({
      ...(isNew ? { client_id: query.client_id, agent_name_hint: "Banyan" } : { client_id: CLIENT }),
      ext_agent_host_id: expect.stringMatching(/^urn:uuid:[\da-f-]{36}$/),
      response_type: "code",
      redirect_uri: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+\/auth\/callback$/),
      scope: SCOPE,
      resource: this.resource,
      state: expect.stringMatching(/.{32}/),
      nonce: expect.stringMatching(/.{32}/),
      code_challenge_method: "S256",
      code_challenge: expect.any(String),
    });
    const back = new URLSearchParams({ state: query.state ?? "", ...(isNew && { client_id: CLIENT }), ...answer });
    return fetch(`${query.redirect_uri}?${back}`);
  }

  async signIn(client: Client, answer?: Record<string, string>) {
    const address = await client.setup("BeginSignIn", { another_account: false });
    const [signedIn] = await Promise.all([client.setup("FinishSignIn"), this.visit(address, answer)]);
    return signedIn;
  }

  /** What a plan accepts of the Responses API. */
  expectPlanRequest({ headers, body, items }: ModelRequest) {
    expect(headers.authorization).toBe(`Bearer ${this.accessToken}`);
    expect(body).toMatchObject({ store: false, stream: true });
    expect(Object.keys(body).join()).not.toMatch(/max_output_tokens|temperature|top_p|metadata|truncation|previous_/);
    expect(body.tools?.filter(({ type }) => type === "function") ?? []).toEqual([]);
    expect(items.filter(({ role }) => role === "system")).toEqual([]);
    for (const call of items.filter(({ type }) => type === "function_call")) {
      expect(call).toHaveProperty("namespace", body.tools?.[0]?.name ?? "banyan");
    }
  }

  private token({ grant_type, client_id, resource, ...rest }: Record<string, string>) {
    const visit = this.visits.at(-1) ?? {};
    expect([client_id, resource]).toEqual([CLIENT, this.resource]);
    if (grant_type === "refresh_token") {
      if (rest.refresh_token !== this.refreshToken) return Response.json({ error: "invalid_grant" }, { status: 400 });
      this.renewals++;
    } else {
      expect([grant_type, rest.code, rest.redirect_uri]).toEqual([
        "authorization_code",
        "dummy-code",
        visit.redirect_uri,
      ]);
      expect(sha256(rest.code_verifier ?? "").toString("base64url")).toBe(visit.code_challenge);
    }
    const { scope, expires_in, claims, forged } = this.grant;
    const usual = { iss: this.model.url, aud: [CLIENT], sub: "1", email: EMAIL, nonce: visit.nonce };
    const exp = Math.floor(Date.now() / 1000) + 3600;
    const message = `${encode({ alg: "RS256", kid: "one" })}.${encode({ ...usual, exp, ...claims })}`;
    const signer = forged ? newKeys() : this.keys;
    const id_token = `${message}.${createSign("RSA-SHA256").update(message).sign(signer.privateKey, "base64url")}`;
    [this.accessToken, this.refreshToken] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    return { access_token: this.accessToken, refresh_token: this.refreshToken, id_token, scope, expires_in };
  }
}
