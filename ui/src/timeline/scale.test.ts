import { expect, test } from "vitest";
import { formatTick, moved, ticksOf, within, zoomed } from "./scale";

const whole = { from: 1000, to: 11_000 };

test("zooming keeps the moment under the pointer in place, and ends at the whole session", () => {
  const near = zoomed(whole, 2, 3000);
  expect(near).toEqual({ from: 2000, to: 7000 });
  expect(within(whole, zoomed(near, 1 / 4))).toBeUndefined();
});

test("moving stops at the session's end without changing the scale", () => {
  expect(within(whole, moved({ from: 8000, to: 10_000 }, 3))).toEqual({ from: 9000, to: 11_000 });
});

test("ticks are round times since the session began", () => {
  const labels = ticksOf({ from: 60_900, to: 62_100 }, 1000, 4).map(formatTick);
  expect(labels).toEqual(["1m", "1m 0.5s", "1m 1s"]);
});
