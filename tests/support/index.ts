import { test as base } from "vitest";
import { Banyan } from "./banyan";
import { ScriptedModel } from "./model/server";
import type { Project } from "./project";

export { describe, expect } from "vitest";
export * from "./banyan";
export * from "./client";
export * from "./model/request";
export * from "./model/script";
export * from "./model/server";
export * from "./paths";
export * from "./process";
export * from "./project";
export * from "./random";
export * from "./wait";
export * from "./window/desktop";
export * from "./window/locator";
export * from "./window/window";

/** Each test gets its own model, folders and processes. */
export const test = base.extend<{ model: ScriptedModel; banyan: Banyan; project: Project }>({
  model: async ({ task }, use) => {
    const model = await new ScriptedModel().start();
    await use(model);
    await model.stop();
    if (model.faults.length > 0) throw new Error(`In "${task.name}", ${model.faults.join("\nand ")}`);
  },
  banyan: async ({ model, task }, use) => {
    const banyan = new Banyan(model);
    await use(banyan);
    await banyan.dispose(task.result?.state === "fail" ? task.name : undefined);
  },
  project: ({ banyan }, use) => use(banyan.project),
});
