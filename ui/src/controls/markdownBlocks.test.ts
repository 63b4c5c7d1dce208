import { lexer } from "marked";
import { expect, test } from "vitest";
import { streamingLexer } from "./markdownBlocks";

const TEXT = [
  "# Title",
  "Some **bold** words.",
  "1. One",
  "2. Two\n   - nested",
  "```js\nconst a = 1;\n\n\n\nconst b = 2;\n```",
  "| A | B |\n|---|---|\n| 1 | 2 |",
  "> Quoted",
  "A line that becomes a heading\n---",
  "Before code.",
  "    indented\n\n    code",
  "The end.",
].join("\n\n");

test.each([1, 3, 17])("text that arrives %i characters at a time gives the blocks of the whole", (step) => {
  const lex = streamingLexer();
  for (let length = 0; length < TEXT.length; length += step) lex(TEXT.slice(0, length));
  expect(lex(TEXT)).toEqual([...lexer(TEXT)]);
});

test("text that starts over drops its earlier blocks", () => {
  const lex = streamingLexer();
  lex(TEXT);
  expect(lex("Again").map((block) => block.raw)).toEqual(["Again"]);
});

test("a paragraph is not parsed again once the next block has begun", () => {
  const lex = streamingLexer();
  const [first] = lex("One.\n\nT");
  expect(lex("One.\n\nTwo")[0]).toBe(first);
});
