import { cpSync } from "node:fs";
import { type AppWindow, agent, bash, expect, test } from "../support";
import { request, send, treeRow } from "./steps";

const pageLanguage = (window: AppWindow) => window.driver.evaluate<string>("return document.documentElement.lang");

test("the window follows the system's language, until another is chosen", async ({ banyan, model, project }) => {
  // A locale must exist to be in force, but only its name matters here.
  cpSync("/usr/lib/locale/C.utf8", banyan.scratch.path("locales/zh_CN.UTF-8"), { recursive: true });
  Object.assign(banyan.env, { LANG: "zh_CN.UTF-8", LOCPATH: banyan.scratch.path("locales") });
  model.on("给登录加上限流", agent("coder", "写限流器", { description: "实现限流" }), "已经加好了。");
  model.on("写限流器", bash("touch limiter"), "写好了。");
  const window = await banyan.window();
  await send(window, "给登录加上限流");
  await request(window).shows("coder 请求运行");
  await treeRow(window, "coder").shows("等你批准");
  expect(await pageLanguage(window)).toBe("zh-CN");
  await window.screenshot("chinese");

  await window.button("设置").click();
  await window.role("tab", "通用").click();
  const choice = window.css("label").having(/^语言/).css("select");
  await choice.evaluate('element.value = "en"; element.dispatchEvent(new Event("change", { bubbles: true }))');
  await window.role("tabpanel", "General").shows("Language");
  expect(await pageLanguage(window)).toBe("en");

  await window.button(/^Inbox/).click();
  await request(window).having("coder wants to run").button("Allow").click();
  await model.request("给登录加上限流", 1);
  expect(project.has("limiter")).toBe(true);
});
