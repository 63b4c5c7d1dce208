import { defineConfig } from "vitest/config";

export default defineConfig({
  root: import.meta.dirname,
  cacheDir: "../../node_modules/.vite",
  test: { include: ["record.ts"], testTimeout: 600_000, disableConsoleIntercept: true },
});
