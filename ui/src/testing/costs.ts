/** Dollars, and how the window, the command line and an export all write them. */
export const COSTS: [number, string][] = [
  [0, "$0.00"],
  [0.004, "<$0.01"],
  [0.007, "<$0.01"],
  [0.01, "$0.01"],
  [0.125, "$0.13"],
  [12.5, "$12.50"],
];
