import { createElement, Fragment, memo, useEffect } from "react";
import { Table, useEntry } from "../state/store";
import { CopyButton } from "./CopyButton";
import type { Tokenize } from "./highlighter";

/** Longer code is drawn plain, so that it cannot stall a frame. */
const HIGHLIGHT_LIMIT = 20_000;

const tokenizers = new Table<Tokenize>();
const requested = new Set<string>();

function useTokenizer(language: string): Tokenize | undefined {
  useEffect(() => {
    if (!language || requested.has(language)) return;
    requested.add(language);
    void import("./highlighter").then(async ({ loadTokenizer }) =>
      tokenizers.set(language, await loadTokenizer(language)),
    );
  }, [language]);
  return useEntry(tokenizers, language);
}

export function languageOf(path: string): string {
  return /\.(\w+)$/.exec(path)?.[1] ?? "";
}

/** Coloured text, with no box of its own. `language` is a name or a file extension. */
export const Highlighted = memo(({ code, language }: { code: string; language: string }) => {
  const tokenize = useTokenizer(language.toLowerCase());
  if (!tokenize || code.length > HIGHLIGHT_LIMIT) return code;
  const parts = tokenize(code).map(({ text, className }) =>
    className ? createElement("span", { className }, text) : text,
  );
  return createElement(Fragment, null, ...parts);
});

export function CodeBlock({ code, language = "" }: { code: string; language?: string }) {
  return (
    <div className="code-block">
      <pre>
        <Highlighted code={code} language={language} />
      </pre>
      <CopyButton text={code} />
    </div>
  );
}
