import { CONFIRM, offer, saved, TRIAL, withoutProviders } from "../setup/steps";
import { agent, attempts, bash, expect, fail, read, test } from "../support";
import { AWS, expectSigned, program } from "./accounts";

const COUNTING_HELPER = "echo x >> count; echo helper-key-$(wc -l < count)";

test("apiKeyHelper runs once for a session, and again when its key is refused", async ({ banyan, model }) => {
  delete banyan.env.ANTHROPIC_API_KEY;
  banyan.home.write({ ".claude/settings.json": { apiKeyHelper: COUNTING_HELPER } });
  model.on("Hello", read("README.md"), attempts(fail(401), "Hi."));

  expect((await banyan.run("Hello")).stdout).toBe("Hi.\n");

  const keys = ["helper-key-1", "helper-key-1", "helper-key-2"];
  expect(model.requests.map(({ headers }) => headers["x-api-key"])).toEqual(keys);
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(keys.map((key) => `Bearer ${key}`));
});

test("a helper that fails is named, and a project's runs only with trust", async ({ banyan, model, project }) => {
  delete banyan.env.ANTHROPIC_API_KEY;
  project.commit({ ".claude/settings.json": { apiKeyHelper: "echo The vault is locked >&2; exit 3" } });
  model.on("Hello", "Hi.");

  expect((await banyan.run("Hello")).stdout).toBe("Hi.\n");
  expect((await banyan.run("Hello", "--trust")).stderr).toMatch(/apiKeyHelper.*code 3\. The vault is locked/);
  expect(model.requests).toHaveLength(1);
});

test("Claude Code's variables put every agent on Bedrock, and no sealed command gets its keys", async ({
  banyan,
  model,
}) => {
  const env = { CLAUDE_CODE_USE_BEDROCK: "1", ANTHROPIC_BEDROCK_BASE_URL: model.url, AWS_REGION: "us-west-2" };
  banyan.home.write({ ".claude/settings.json": { env } });
  Object.assign(banyan.env, {
    ANTHROPIC_MODEL: "us.anthropic.claude-opus-5-6",
    AWS_ACCESS_KEY_ID: AWS.id,
    AWS_SECRET_ACCESS_KEY: AWS.secret,
    AWS_SESSION_TOKEN: AWS.token,
  });
  model.check = (request) => expectSigned(request, "us-west-2");
  model.on("Begin", agent("explorer", "Look around"), bash("env"), "Done.").on("Look around", "Seen.");

  const { stdout } = await banyan.run("Begin", "--permission-mode", "auto", "--output-format", "json");

  expect(JSON.parse(stdout)).toMatchObject({ result: "Done.", total_cost_usd: expect.any(Number) });
  expect((await model.request("Begin")).url).toContain("/us.anthropic.claude-opus-5-6/");
  expect((await model.request("Look around")).url).toContain("/us.anthropic.claude-haiku-5-5/");
  const { lastResult } = await model.request("Begin", 2);
  expect(lastResult).toContain("AWS_REGION");
  expect(lastResult).not.toMatch(/dummy-aws|AKID/);
});

test("a profile without keys is left to the AWS CLI, which is kept from metadata servers", async ({
  banyan,
  model,
}) => {
  const keys = { Version: 1, AccessKeyId: AWS.id, SecretAccessKey: AWS.secret, SessionToken: AWS.token };
  const exported = JSON.stringify({ ...keys, Expiration: "2999-01-01T00:00:00+00:00" });
  const seen = "$* $AWS_PROFILE $AWS_EC2_METADATA_DISABLED [$AWS_CONTAINER_CREDENTIALS_FULL_URI]";
  program(banyan, "aws", `echo "${seen}" >> seen; echo '${exported}'`);
  banyan.home.write({ ".aws/config": "[profile sso]\nsso_session = work\n" });
  banyan.env.AWS_CONTAINER_CREDENTIALS_FULL_URI = `${model.url}/credentials`;
  model.check = (request) => expectSigned(request, "eu-north-1");
  model.on(TRIAL, CONFIRM).on("Hello", read("README.md"), "Hi.");

  await banyan.cli([
    "models",
    "connect",
    "bedrock",
    "--url",
    model.url,
    "--set",
    "region=eu-north-1",
    "--set",
    "profile=sso",
  ]);
  banyan.home.write({ seen: "" });

  expect((await banyan.run("Hello", "--model", "bedrock/claude-sonnet-5-6")).stdout).toBe("Hi.\n");
  expect(banyan.home.read("seen")).toBe("configure export-credentials --format process sso true []\n");
});

test("without Google's credentials file nothing else is asked, and a gateway can stand in for it", async ({
  banyan,
  model,
}) => {
  Object.assign(banyan.env, {
    CLAUDE_CODE_USE_VERTEX: "1",
    ANTHROPIC_VERTEX_PROJECT_ID: "shop",
    ANTHROPIC_VERTEX_BASE_URL: `${model.url}/v1`,
  });
  model.on("Hello", "Hi.");
  expect((await banyan.run("Hello")).stderr).toContain("gcloud auth application-default login");
  banyan.home.write({ ".config/gcloud/application_default_credentials.json": { type: "external_account" } });
  expect((await banyan.run("Hello")).stderr).toContain("`external_account` are not supported");

  Object.assign(banyan.env, { CLAUDE_CODE_SKIP_VERTEX_AUTH: "1", ANTHROPIC_AUTH_TOKEN: "dummy-gateway-token" });
  expect((await banyan.run("Hello")).stdout).toBe("Hi.\n");
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer dummy-gateway-token"]);
});

test("a URL keeps its query when a model is added", async ({ banyan, model }) => {
  withoutProviders(banyan);
  offer(model, { id: "big" }, { id: "small" });
  model.on(TRIAL, CONFIRM);
  const url = `${model.url}/v1?api-version=preview`;

  await banyan.cli(["models", "connect", "lab", "--url", url, "--model", "big"]);
  await banyan.cli(["models", "connect", "lab", "--model", "small"]);

  expect(saved(banyan).models?.providers.lab).toMatchObject({ url, models: ["big", "small"] });
  expect(model.requests.map(({ url }) => url)).toEqual(Array(2).fill("/v1/chat/completions?api-version=preview"));
});

test("Azure's endpoint may be the whole URL of a deployment", async ({ banyan, model }) => {
  banyan.env.AZURE_OPENAI_API_KEY = "dummy-azure-key";
  banyan.env.AZURE_OPENAI_ENDPOINT = `${model.url}/openai/deployments/d/chat/completions?api-version=2025-01-01`;
  model.on("Hello", "Hi.");
  await banyan.run("Hello", "--model", "azure/d");
  expect(model.requests.map(({ url }) => url)).toEqual(["/openai/v1/responses"]);
});

test("Bedrock without credentials names the variables that would work", async ({ banyan, model }) => {
  Object.assign(banyan.env, { CLAUDE_CODE_USE_BEDROCK: "1", ANTHROPIC_BEDROCK_BASE_URL: model.url });
  program(banyan, "aws", "exit 1");
  expect((await banyan.run("Hello")).stderr).toContain("Set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID");
});
