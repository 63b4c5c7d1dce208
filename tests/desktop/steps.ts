import { type Desktop, until } from "../support";

export async function windowState(desktop: Desktop): Promise<"shown" | "minimised" | "hidden"> {
  if (!(await desktop.titles()).includes("Banyan")) return "hidden";
  const visible = await desktop.tool("xdotool", "search", "--onlyvisible", "--name", "^Banyan$").catch(() => "");
  return visible ? "shown" : "minimised";
}

/** Gives the desktop a system tray. `choose` clicks an entry in the menu of its first icon. */
export async function systemTray(desktop: Desktop) {
  const icons: { owner: string; path: string }[] = [];
  await desktop.serve("org.kde.StatusNotifierWatcher", {
    RegisterStatusNotifierItem: ([path], owner) => {
      icons.push({ owner, path: String(path) });
      return [""];
    },
  });
  // In another locale, gdbus would print question marks for Chinese.
  const gdbus = (...args: string[]) => desktop.tool("env", "LC_ALL=C.UTF-8", "gdbus", ...args);
  const choose = async (label: string) => {
    const { owner, path } = await until("the tray icon", () => icons[0]);
    const menu = ["call", "--session", "--dest", owner, "--object-path", `${path}/Menu`, "--method"];
    const entry = await until(`the entry ${label}`, async () => {
      const layout = await gdbus(...menu, "com.canonical.dbusmenu.GetLayout", "0", "1", "[]");
      return layout.match(new RegExp(`\\((\\d+), \\{[^}]*'${label}'`))?.[1];
    });
    await gdbus(...menu, "com.canonical.dbusmenu.Event", entry, "clicked", "<0>", "0").catch(() => {});
  };
  return { icons, choose };
}
