/** What each service demands of a request, and the words in which it says that a prompt is too long. */

import { type Banyan, expect, type ModelRequest, type Reply, type ScriptedModel } from "../support";
import { AWS, ChatGpt, expectSigned, GOOGLE_TOKEN, googleServiceAccount, googleUser, program } from "./accounts";

export const KEY = "dummy-service-key";

type Check = (request: ModelRequest) => void;

export interface Service {
  name: string;
  provider: string;
  model: string;
  /** The path of its URL, and then that of a request. */
  base: string;
  path: string;
  env?: Record<string, string>;
  /** Sets up its credentials, and gives the check of every request. */
  prepare(banyan: Banyan, model: ScriptedModel): Check | Promise<Check>;
  overflow: Reply;
}

const error = (fields: object, status = 400): Reply => ({ status, raw: JSON.stringify(fields) });
const said = (message: string, more = {}) => error({ error: { message, ...more } });
const inStream = (event: object): Reply => ({ raw: `data: ${JSON.stringify(event)}\n\n` });

/** Exactly these credentials, and no others. */
function expectCredentials({ headers }: ModelRequest, expected: object) {
  const { authorization, "x-api-key": anthropic, "api-key": azure } = headers;
  expect({ authorization, anthropic, azure }).toEqual(expected);
}

const bearer = (token: string) => (request: ModelRequest) =>
  expectCredentials(request, { authorization: `Bearer ${token}` });

function messagesKey(request: ModelRequest) {
  expectCredentials(request, { anthropic: KEY });
  expect(request.headers["anthropic-version"]).toBe("2023-06-01");
}

function chat(provider: string, model: string, variable: string, overflow: Reply, check: Check = () => {}): Service {
  const prepare = () => (request: ModelRequest) => {
    expectCredentials(request, variable ? { authorization: `Bearer ${KEY}` } : {});
    check(request);
  };
  const env = variable ? { [variable]: KEY } : {};
  return { name: provider, provider, model, base: "/v1", path: "/v1/chat/completions", env, prepare, overflow };
}

function keepsReasoning({ items }: ModelRequest) {
  for (const turn of items.filter(({ role }) => role === "assistant")) {
    expect(turn).toHaveProperty("reasoning_content", expect.stringMatching(/./));
  }
}

const TOO_LONG = said("prompt is too long: 1000001 tokens > 1000000 maximum", { type: "invalid_request_error" });
const OVER_WINDOW = inStream({
  type: "response.failed",
  response: { error: { code: "context_length_exceeded", message: "Your input exceeds the context window." } },
});
const CLAUDE = "claude-sonnet-5-6";

function bedrock(name: string, prepare: (banyan: Banyan) => void, check: Check): Service {
  return {
    name,
    provider: "bedrock",
    model: "claude-haiku-4-5",
    base: "",
    path: "/model/eu.anthropic.claude-haiku-4-5-20251001-v1%3A0/invoke-with-response-stream",
    env: { AWS_REGION: "eu-west-1" },
    prepare(banyan) {
      prepare(banyan);
      return (request) => {
        check(request);
        const { anthropic_version, model, stream } = request.body;
        expect([anthropic_version, model, stream]).toEqual(["bedrock-2023-05-31", undefined, undefined]);
      };
    },
    overflow: inStream({ error: { type: "validationException", message: "Input is too long for requested model." } }),
  };
}

function vertex(name: string, prepare: typeof googleUser): Service {
  return {
    name,
    provider: "vertex",
    model: CLAUDE,
    base: "/v1",
    path: `/v1/projects/shop/locations/us-east5/publishers/anthropic/models/${CLAUDE}:streamRawPredict`,
    env: { ANTHROPIC_VERTEX_PROJECT_ID: "shop", CLOUD_ML_REGION: "us-east5" },
    prepare(banyan, model) {
      prepare(banyan, model);
      return (request) => {
        bearer(GOOGLE_TOKEN)(request);
        const { anthropic_version, model, stream } = request.body;
        expect([anthropic_version, model, stream]).toEqual(["vertex-2023-10-16", undefined, true]);
      };
    },
    overflow: TOO_LONG,
  };
}

const messages = { model: CLAUDE, base: "", path: "/v1/messages", overflow: TOO_LONG };
const foundry = { ...messages, provider: "foundry", base: "/anthropic", path: "/anthropic/v1/messages" };
const responses = { model: "gpt-6.2-sol", base: "/v1", path: "/v1/responses", overflow: OVER_WINDOW };

export const SERVICES: Service[] = [
  {
    ...messages,
    name: "anthropic",
    provider: "anthropic",
    env: { ANTHROPIC_API_KEY: KEY, ANTHROPIC_WORKSPACE_ID: "wrkspc_1" },
    prepare: () => (request) => {
      messagesKey(request);
      expect(request.headers["anthropic-workspace-id"]).toBe("wrkspc_1");
    },
  },
  { ...responses, name: "openai", provider: "openai", env: { OPENAI_API_KEY: KEY }, prepare: () => bearer(KEY) },
  chat(
    "openai-chat",
    "gpt-6.1-terra",
    "OPENAI_API_KEY",
    said("Too many", { code: "context_length_exceeded" }),
    ({ body }) => {
      expect([body.max_tokens, body.reasoning_effort]).toEqual([undefined, body.tools && "none"]);
    },
  ),
  chat(
    "deepseek",
    "deepseek-flash",
    "DEEPSEEK_API_KEY",
    said("This model's maximum context length is 1048576 tokens."),
    keepsReasoning,
  ),
  chat("qwen", "qwen3.7-plus", "DASHSCOPE_API_KEY", said("Range of input length should be [1, 991808]")),
  chat(
    "kimi",
    "kimi-k3.1-pro",
    "MOONSHOT_API_KEY",
    said("Your request exceeded model token limit: 1048576"),
    keepsReasoning,
  ),
  chat("glm", "glm-5.4", "ZAI_API_KEY", said("Prompt too long", { code: "1261" }), ({ body }) => {
    expect(body.tool_stream).toBe(body.tools && true);
  }),
  chat(
    "openrouter",
    "qwen/qwen3-coder",
    "OPENROUTER_API_KEY",
    said("Provider returned error", { metadata: { raw: "prompt is too long" } }),
  ),
  chat(
    "gemini",
    "gemini-4-hydrogen",
    "GEMINI_API_KEY",
    error([
      {
        error: { code: 400, message: "The input token count (1048577) exceeds the maximum number of tokens allowed." },
      },
    ]),
    ({ raw, items }) => {
      expect(raw).not.toContain('"properties":{}');
      for (const { tool_calls } of items.filter(({ tool_calls }) => tool_calls)) {
        expect(tool_calls?.[0]).toHaveProperty("extra_content.google.thought_signature");
      }
    },
  ),
  chat("ollama", "qwen3:8b", "", error({ error: "prompt too long; exceeded max context length by 5 tokens" })),
  chat("lmstudio", "devstral", "", inStream({ error: { message: "Context size has been exceeded." } })),
  chat("llamacpp", "devstral", "", said("Too many", { type: "exceed_context_size_error" })),
  bedrock("bedrock with a key", ({ env }) => Object.assign(env, { AWS_BEARER_TOKEN_BEDROCK: KEY }), bearer(KEY)),
  bedrock(
    "bedrock with a profile",
    ({ env, home }) => {
      env.AWS_PROFILE = "work";
      const keys = `aws_access_key_id = ${AWS.id}\r\naws_secret_access_key=${AWS.secret}\r\naws_session_token = ${AWS.token}`;
      home.write({
        ".aws/credentials": `\ufeff[work]\r\n# Rotated\r\n${keys}\r\n[default]\r\naws_access_key_id = other\r\n`,
      });
    },
    (request) => expectSigned(request, "eu-west-1"),
  ),
  vertex("vertex as a user", googleUser),
  vertex("vertex as a service account", googleServiceAccount),
  { ...foundry, name: "foundry with a key", env: { ANTHROPIC_FOUNDRY_API_KEY: KEY }, prepare: () => messagesKey },
  {
    ...foundry,
    name: "foundry with the Azure CLI",
    prepare(banyan) {
      program(banyan, "az", `test "$1 $2 $4" = "account get-access-token https://ai.azure.com" && echo ${KEY}`);
      return bearer(KEY);
    },
  },
  {
    ...responses,
    name: "azure",
    provider: "azure",
    base: "",
    path: "/openai/v1/responses",
    env: { AZURE_OPENAI_API_KEY: KEY },
    prepare: () => (request) => expectCredentials(request, { azure: KEY }),
  },
  {
    ...responses,
    name: "chatgpt",
    provider: "chatgpt",
    async prepare(banyan, model) {
      await (await banyan.desktop()).keychain();
      const [chatGpt, client] = [new ChatGpt(banyan, model), await banyan.client()];
      await chatGpt.signIn(client);
      await client.quit();
      return (request) => chatGpt.expectPlanRequest(request);
    },
  },
];
