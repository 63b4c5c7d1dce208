import { lazy } from "react";
import type { Feature } from "../registry/feature";
import { useCell } from "../state/store";
import { isPaletteOpen } from "./SearchEntry";

const Palette = lazy(() => import("./Palette"));

function Overlay() {
  return useCell(isPaletteOpen) && <Palette onClose={() => isPaletteOpen.set(false)} />;
}

export default { Overlay } satisfies Feature;
