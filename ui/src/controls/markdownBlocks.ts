import { lexer, type Token } from "marked";
import remend from "remend";

/** The last blocks may still merge with what follows, as a list does with its next item. */
const UNSETTLED_BLOCKS = 3;

/** How many of these blocks no later text can change. A paragraph is over as soon as a blank line and more follow. */
function countSettled(blocks: Token[]): number {
  const isAfterParagraph = blocks.at(-3)?.type === "paragraph" && blocks.at(-2)?.type === "space";
  return blocks.length - (isAfterParagraph ? 1 : Math.min(UNSETTLED_BLOCKS, blocks.length));
}

/** Splits growing text into blocks. It parses only the end, so that a frame costs the same however long the text is. */
export function streamingLexer() {
  let settled: Token[] = [];
  let settledText = "";
  return (text: string): Token[] => {
    if (!text.startsWith(settledText)) [settled, settledText] = [[], ""];
    const rest = text.slice(settledText.length);
    const tail = lexer(remend(rest, { linkMode: "text-only" }));
    const blocks = [...settled, ...tail];
    const done = tail.slice(0, countSettled(tail));
    const doneText = done.map((block) => block.raw).join("");
    if (rest.startsWith(doneText)) [settled, settledText] = [[...settled, ...done], settledText + doneText];
    return blocks;
  };
}
