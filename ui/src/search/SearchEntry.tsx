import { lazy, useState } from "react";
import { shortcutLabel } from "../controls/keys";
import { useShortcut } from "../controls/useShortcut";
import { t } from "./strings";

const Palette = lazy(() => import("./Palette"));

/** The sidebar's entry, which also holds the palette and its shortcut. */
export function SearchEntry() {
  const [open, setOpen] = useState(false);
  useShortcut("k", () => setOpen(true));
  return (
    <>
      <button type="button" className="item row" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        <span className="grow">{t.search}</span>
        <span className="meta" aria-hidden>
          {shortcutLabel("k")}
        </span>
      </button>
      {open && <Palette onClose={() => setOpen(false)} />}
    </>
  );
}
