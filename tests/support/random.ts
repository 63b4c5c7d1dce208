import { createHash } from "node:crypto";

/** The same numbers below `limit` for the same seed. */
export function randomNumbers(seed: string): (limit: number) => number {
  let drawn = 0;
  return (limit) => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() % limit;
}
