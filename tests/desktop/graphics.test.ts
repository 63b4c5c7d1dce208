import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { type Banyan, expect, test, until } from "../support";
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

test("a graphics card is used if there is one, and not emulated", async ({ banyan }) => {
  expect(await compositingSwitch(banyan)).toBe(hasCard ? undefined : "1");
});

test("the user's own graphics variables win", async ({ banyan }) => {
  Object.assign(banyan.env, { WEBKIT_DISABLE_COMPOSITING_MODE: "0", WEBKIT_DISABLE_DMABUF_RENDERER: "0" });
  expect(await compositingSwitch(banyan)).toBe("0");
});

test.for<NodeJS.ProcessEnv>([
  {},
  { LANG: "zh_CN.UTF-8" },
  { GTK_IM_MODULE: "xim" },
  { LANG: "zh_CN.UTF-8", GTK_IM_MODULE: "gtk-im-context-simple" },
])("the window goes on painting after a field has had the focus, with %j", async (env, { banyan }) => {
  // A locale must exist to be in force, but only its name matters here.
  cpSync("/usr/lib/locale/C.utf8", banyan.scratch.path("locales/zh_CN.UTF-8"), { recursive: true });
  Object.assign(banyan.env, { LOCPATH: banyan.scratch.path("locales") }, env);
  const [window, desktop] = [await banyan.window(), await banyan.desktop()];
  await composer(window).type("Hello");
  await window.css("nav").evaluate('element.style.background = "#123456"');

  const corner = () =>
    desktop.tool("import", "-silent", "-window", "Banyan", "-crop", "1x1+2+2", "-depth", "8", "txt:");
  await until("the colour to reach the display", async () => (await corner()).includes("#123456"));
});
