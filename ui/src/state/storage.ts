/** Keeps `value` across restarts. An empty one is removed. */
export function store(key: string, value: string) {
  try {
    if (value) localStorage.setItem(key, value);
    else localStorage.removeItem(key);
  } catch {
    // Storage is full. The value is still held in memory, and typing must go on.
  }
}
