import { CONFIRM, TRIAL, withoutProviders } from "../setup/steps";
import { attempts, type Banyan, describe, expect, read, type ScriptedModel, test } from "../support";
import { SERVICES, type Service } from "./services";

/** Connects the service as a user would, with every request held to its rules. */
async function connect(service: Service, banyan: Banyan, model: ScriptedModel) {
  withoutProviders(banyan);
  Object.assign(banyan.env, service.env);
  const check = await service.prepare(banyan, model);
  model.check = (request) => {
    expect(request.url).toBe(service.path);
    check(request);
  };
  model.on(TRIAL, CONFIRM);
  return banyan.cli([
    "models",
    "connect",
    service.provider,
    "--url",
    model.url + service.base,
    "--model",
    service.model,
  ]);
}

describe.for(SERVICES)("$name", (service) => {
  test("connects", async ({ banyan, model }) => {
    const { stdout, stderr } = await connect(service, banyan, model);

    expect([stdout, stderr]).toEqual([`Connected ${service.provider}/${service.model}. New sessions use it.\n`, ""]);
    expect((await banyan.cli(["models", "list"])).stdout).toContain(`${service.provider}/${service.model} `);
  });

  test("calls a tool and reads its result", async ({ banyan, model, project }) => {
    await connect(service, banyan, model);
    project.commit({ "note.txt": "cherry\n" });
    model.on("Which fruit?", read("note.txt"), ({ lastResult }) => `It says ${lastResult.match(/cherry/)}.`);

    expect((await banyan.run("Which fruit?")).stdout).toBe("It says cherry.\n");
  });

  test("compacts when the prompt is too long", async ({ banyan, model }) => {
    await connect(service, banyan, model);
    model.on("Study it", read("README.md"), attempts(service.overflow));
    model.on("replaced by a summary", "I read it.").on("replaced by this summary", "Going on.");

    const { stdout, stderr } = await banyan.run("Study it");

    expect(stdout, stderr).toBe("Going on.\n");
    expect(model.requestsTo("Study it")).toHaveLength(2);
    expect(stderr).not.toContain("refused the history");
  });

  test("stops at a refusal", async ({ banyan, model }) => {
    await connect(service, banyan, model);
    model.on("Do harm", { text: "First,", stop: "refusal" });

    const { code, stdout, stderr } = await banyan.run("Do harm");

    expect([code, stdout, model.requestsTo("Do harm").length]).toEqual([1, "", 1]);
    expect(stderr).toContain("The model declined this request");
  });
});
