import { shortcutLabel } from "../controls/keys";
import { useShortcut } from "../controls/useShortcut";
import { Cell } from "../state/store";
import { t } from "./strings";

export const isPaletteOpen = new Cell(false);

const openPalette = () => isPaletteOpen.set(true);

/** The sidebar's entry, which also holds the palette's shortcut. */
export function SearchEntry() {
  useShortcut("k", openPalette);
  return (
    <button type="button" className="item row" aria-haspopup="dialog" onClick={openPalette}>
      <span className="grow">{t.search}</span>
      <span className="meta" aria-hidden>
        {shortcutLabel("k")}
      </span>
    </button>
  );
}
