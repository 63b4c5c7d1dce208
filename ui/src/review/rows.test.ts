import { expect, test } from "vitest";
import { linesOf } from "../controls/Diff";
import { pair } from "./rows";

test("side by side, replaced lines face each other and unchanged ones keep both numbers", () => {
  const lines = linesOf({ old_start: 10, new_start: 20, lines: ["-a", "-b", "+c", " d", "+e", "+f", " g"] });
  const shown = pair(lines, 10).map((sides) => sides.map((line) => line && `${line.number}${line.text}`));
  expect(shown).toEqual([
    ["10a", "20c"],
    ["11b", undefined],
    ["12d", "21d"],
    [undefined, "22e"],
    [undefined, "23f"],
    ["13g", "24g"],
  ]);
});
