import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode, useMemo, useState } from "react";
import { shell } from "../engine/shell";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { CodeBlock } from "./Code";
import { Mentions } from "./FileLink";
import { LongText } from "./LongText";
import { streamingLexer } from "./markdownBlocks";

/** Longer text is drawn plain, because parsing it would stall the window. */
const PARSE_LIMIT = 200_000;

/** Tokens become React elements and never HTML: markup in the text shows as text, and an image is only a link. */
export const Markdown = memo(({ text, streaming = false }: { text: string; streaming?: boolean }) => {
  const [lexGrowing] = useState(streamingLexer);
  const blocks = useMemo(() => {
    if (text.length > PARSE_LIMIT) return undefined;
    return streaming ? lexGrowing(text) : lexer(text);
  }, [text, streaming, lexGrowing]);
  if (!blocks) return <LongText text={text} />;
  return <div className="markdown">{inOrder(blocks.map((token) => createElement(Block, { token })))}</div>;
});

/** While text streams, only its last block changes. */
const Block = memo(
  ({ token }: { token: Token }) => draw(token),
  (before, after) => before.token.raw === after.token.raw,
);

const inOrder = (nodes: ReactNode[]) => createElement(Fragment, null, ...nodes);
const drawAll = (tokens: Token[]) => inOrder(tokens.map(draw));

function draw(anyToken: Token): ReactNode {
  const token = anyToken as MarkedToken;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{drawAll(token.tokens)}</p>;
    case "heading":
      return createElement(`h${Math.min(token.depth + 1, 6)}`, null, drawAll(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return createElement(token.type, null, drawAll(token.tokens));
    case "br":
    case "hr":
      return createElement(token.type);
    case "code":
      return <CodeBlock code={token.text} language={token.lang?.split(/[\s,]/)[0]} />;
    case "codespan":
      return (
        <code>
          <Mentions text={token.text} isCode />
        </code>
      );
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{drawAll(token.items)}</ol>
      ) : (
        <ul>{drawAll(token.items)}</ul>
      );
    case "list_item":
      return <li>{drawAll(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return drawTable(token);
    case "link":
      return <Link url={token.href}>{drawAll(token.tokens)}</Link>;
    case "image":
      return <Link url={token.href}>{common.image(token.text)}</Link>;
    case "html":
      return token.block ? <p className="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    case "escape":
      return token.text;
    case "text":
      return token.tokens ? drawAll(token.tokens) : <Mentions text={token.text.replace(/&#?\w+;/g, decodeEntity)} />;
  }
}

function decodeEntity(entity: string): string {
  return new DOMParser().parseFromString(`<p>${entity}`, "text/html").body.textContent;
}

function drawTable({ header, rows }: Tokens.Table) {
  const drawCell = (cell: Tokens.TableCell) =>
    createElement(cell.header ? "th" : "td", { style: { textAlign: cell.align ?? "start" } }, drawAll(cell.tokens));
  const drawRow = (cells: Tokens.TableCell[]) => createElement("tr", null, ...cells.map(drawCell));
  return (
    <div className="scroll">
      <table>
        <thead>{drawRow(header)}</thead>
        <tbody>{inOrder(rows.map(drawRow))}</tbody>
      </table>
    </div>
  );
}

/** Opens in the system browser. Anything but a web or mail address stays text. */
export function Link({ url, children }: { url: string; children: ReactNode }) {
  if (!/^(https?:\/\/|mailto:)/i.test(url)) return <span title={url}>{children}</span>;
  return (
    <a
      href={url}
      title={url}
      draggable={false}
      onAuxClick={(event) => event.preventDefault()}
      onClick={(event) => {
        event.preventDefault();
        void attempt(shell.openLink(url));
      }}
    >
      {children}
    </a>
  );
}
