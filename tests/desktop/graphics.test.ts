import { existsSync, readdirSync, readFileSync } from "node:fs";
import { type Banyan, expect, test } from "../support";
import { composer } from "../window/steps";

const hasCard =
  ["/dev/dxg", "/proc/driver/nvidia"].some(existsSync) ||
  (existsSync("/dev/dri") && readdirSync("/dev/dri").some((name) => name.startsWith("renderD")));

/** The value of WebKit's switch in the process that draws the page. */
async function compositingSwitch(banyan: Banyan) {
  await composer(await banyan.window()).appears();
  const page = banyan.strays().find(({ command }) => command.includes("WebKitWebProcess"));
  return /WEBKIT_DISABLE_COMPOSITING_MODE=(\d)/.exec(readFileSync(`/proc/${page?.pid}/environ`, "utf8"))?.[1];
}

test("a graphics card is used if there is one, and never emulated", async ({ banyan }) => {
  expect(await compositingSwitch(banyan)).toBe(hasCard ? undefined : "1");
});

test("the user's own graphics variables win", async ({ banyan }) => {
  Object.assign(banyan.env, { WEBKIT_DISABLE_COMPOSITING_MODE: "0", WEBKIT_DISABLE_DMABUF_RENDERER: "0" });
  expect(await compositingSwitch(banyan)).toBe("0");
});
