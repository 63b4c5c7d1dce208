import { join, resolve } from "node:path";

export const REPOSITORY = resolve(import.meta.dirname, "../..");
export const BINARIES = resolve(REPOSITORY, process.env.BANYAN_BIN_DIR ?? "target/debug");
export const CLI = join(BINARIES, "banyan");
export const APP = join(BINARIES, "banyan-desktop");
export const SCREENSHOTS = join(REPOSITORY, "target/screenshots");
