import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  build: {
    target: "safari17",
    // The content security policy takes fonts from files only.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
  },
});
