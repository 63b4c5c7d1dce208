import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  build: {
    target: "safari18",
    // The content security policy takes fonts from files only.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    // The icons are marked "use client", which means nothing without a server.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
