import { useCallback, useRef, useSyncExternalStore } from "react";

type Listener = () => void;

/** One value that lives outside the components. */
export class Cell<T> {
  #value: T;
  #listeners = new Set<Listener>();

  constructor(value: T) {
    this.#value = value;
  }

  get = (): T => this.#value;

  set(value: T) {
    if (Object.is(value, this.#value)) return;
    this.#value = value;
    for (const listener of this.#listeners) listener();
  }

  subscribe = (listener: Listener) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };
}

/** Values by key, each with its own listeners, so that a change redraws only the rows that show it. */
export class Table<T> {
  #values = new Map<string, T>();
  #listeners = new Map<string, Set<Listener>>();

  /** Past `capacity`, the values that were set longest ago are dropped, unless they are on screen. */
  constructor(private readonly capacity = Infinity) {}

  get(key: string): T | undefined {
    return this.#values.get(key);
  }

  /** In the order in which they were last set. */
  entries() {
    return this.#values.entries();
  }

  isWatched(key: string): boolean {
    return this.#listeners.has(key);
  }

  /** `undefined` removes the key. */
  set(key: string, value: T | undefined) {
    if (Object.is(value, this.#values.get(key))) return;
    this.#values.delete(key);
    if (value !== undefined) this.#values.set(key, value);
    for (const oldest of this.#values.keys()) {
      if (this.#values.size <= this.capacity) break;
      if (!this.isWatched(oldest)) this.#values.delete(oldest);
    }
    for (const listener of this.#listeners.get(key) ?? []) listener();
  }

  subscribe(key: string, listener: Listener) {
    const listeners = this.#listeners.get(key) ?? new Set();
    this.#listeners.set(key, listeners.add(listener));
    return () => {
      listeners.delete(listener);
      if (listeners.size === 0) this.#listeners.delete(key);
    };
  }
}

export function useCell<T>(cell: Cell<T>): T {
  return useSyncExternalStore(cell.subscribe, cell.get);
}

/** Redraws only when what `select` takes from the entry changes, so it must not build a new object. */
export function useField<T, Field>(table: Table<T>, key: string | undefined, select: (value?: T) => Field): Field {
  const subscribe = useCallback((listener: Listener) => table.subscribe(key ?? "", listener), [table, key]);
  return useSyncExternalStore(subscribe, () => select(table.get(key ?? "")));
}

export function useEntry<T>(table: Table<T>, key: string | undefined): T | undefined {
  return useField(table, key, (value) => value);
}

/** The entries that exist under these keys. */
export function useEntries<T>(table: Table<T>, keys: string[]): T[] {
  const last = useRef<T[]>([]);
  const joined = keys.join();
  const subscribe = useCallback(
    (listener: Listener) => {
      const stops = joined.split(",").map((key) => table.subscribe(key, listener));
      return () => {
        for (const stop of stops) stop();
      };
    },
    [table, joined],
  );
  return useSyncExternalStore(subscribe, () => {
    const now = keys.map((key) => table.get(key)).filter((value) => value !== undefined);
    if (now.length !== last.current.length || now.some((value, at) => value !== last.current[at])) last.current = now;
    return last.current;
  });
}
