/**
 * Times each feature on a small and on a large input. It prints figures, and fails only where a feature did not do its
 * work. Nothing else should run meanwhile. `-t` picks a part, such as "copies" or "copies.*large".
 *
 *     cargo build --release --bins
 *     BANYAN_BIN_DIR=target/release npx vitest run --config benches/features/vitest.config.ts
 */

import { defineConfig } from "vitest/config";

export default defineConfig({
  root: import.meta.dirname,
  cacheDir: "../../node_modules/.vite",
  test: {
    include: ["*.bench.ts"],
    env: { BANYAN_TEST_WAIT_MS: "600000" },
    fileParallelism: false,
    testTimeout: 900_000,
    hookTimeout: 120_000,
    disableConsoleIntercept: true,
  },
});
