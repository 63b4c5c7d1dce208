import { Table, useEntry } from "./store";

/** Makes a `useState` whose values outlive their component, as they must in a virtual list. */
export function keptState<T>() {
  const values = new Table<T>();
  return function useKept(key: string, initial: T) {
    return [useEntry(values, key) ?? initial, (value: T | undefined) => values.set(key, value)] as const;
  };
}
