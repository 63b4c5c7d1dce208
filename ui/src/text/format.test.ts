import { expect, test } from "vitest";
import { COSTS } from "../testing/costs";
import { formatUsd } from "./format";

test.for(COSTS)("%d dollars are written as %s", ([usd, text]) => {
  expect(formatUsd(usd)).toBe(text);
});
