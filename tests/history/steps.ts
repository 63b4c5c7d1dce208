import { chmodSync } from "node:fs";
import type { SearchHit } from "../../ui/src/protocol";
import { type Banyan, until } from "../support";

/** A hit's excerpt, with its matches in brackets. */
export const marked = ({ excerpt }: SearchHit) =>
  excerpt.map(({ text, matched }) => (matched ? `[${text}]` : text)).join("");

/** Installs a program that notes its arguments, and gives a function that waits for those of its next start. */
export function installEditor(banyan: Banyan, name: string) {
  const { scratch } = banyan;
  const note = scratch.path("editor-arguments");
  scratch.write({ [`bin/${name}`]: `#!/bin/sh\nprintf '%s\\n' "$@" > ${note}.new && mv ${note}.new ${note}\n` });
  chmodSync(scratch.path(`bin/${name}`), 0o755);
  banyan.env.PATH = `${scratch.path("bin")}:${banyan.env.PATH}`;
  return async () => {
    await until("the editor to start", () => scratch.has("editor-arguments"));
    const words = scratch.read("editor-arguments").trimEnd().split("\n");
    scratch.remove("editor-arguments");
    return words;
  };
}
