import { expect, test } from "vitest";
import { Table } from "./store";

test("a full table drops what was set longest ago, but not what is on screen", () => {
  const table = new Table<number>(3);
  table.subscribe("shown", () => {});
  for (const [value, key] of ["shown", "again", "old", "again", "new"].entries()) table.set(key, value);
  expect(Array.from(table.entries(), ([key]) => key)).toEqual(["shown", "again", "new"]);
});
