import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { pool } from "./support/user.ts";

export default defineConfig({
  cacheDir: "../node_modules/.vite",
  test: {
    pool,
    // Each wait has its own, shorter limit and says what it waited for.
    testTimeout: 180_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
    maxWorkers: Math.min(availableParallelism(), 4),
    // All state lives in each test's own folders and processes.
    isolate: false,
  },
});
