/** Describes the functions that ran by the starts of their names, which outlast most changes to the code. */

export interface Routine {
  name: string;
  bytes: number;
  ran: boolean;
}

/** A prefix is listed when at least this much of the code that it matches ran. */
const DENSITY = 0.7;
/** Ends a Rust symbol. It tells the copies of a generic function apart, and changes with the compiler and dependencies. */
const HASH = /17h[0-9a-f]*E?$/;

const size = (routines: Routine[]) => routines.reduce((sum, { bytes }) => sum + bytes, 0);

function cover(routines: Routine[], length: number): string[] {
  const ran = routines.filter((routine) => routine.ran);
  if (!ran[0]) return [];
  const prefix = ran[0].name.slice(0, length);
  if (size(ran) >= DENSITY * size(routines) || ran.some(({ name }) => name === prefix)) return [prefix];
  const branches = new Map<string, Routine[]>();
  for (const routine of routines) {
    const letter = routine.name.charAt(length);
    if (!branches.get(letter)?.push(routine)) branches.set(letter, [routine]);
  }
  return [...branches.values()].flatMap((branch) => cover(branch, length + 1));
}

/** The first list is exact. The second holds all other copies of its generic functions, for when the hashes differ. */
export function prefixes(routines: Routine[]): [string[], string[]] {
  const exact = cover(routines, 0).toSorted();
  const generic = exact.filter((prefix) => HASH.test(prefix)).map((prefix) => prefix.replace(HASH, "17h"));
  return [exact, [...new Set(generic)]];
}
