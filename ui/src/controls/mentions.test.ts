import { expect, test } from "vitest";
import { splitMentions } from "./mentions";

const marked = (text: string, isCode?: boolean) =>
  splitMentions(text, isCode)
    .map((piece) => (typeof piece === "string" ? piece : `[${piece.path}@${piece.line}]`))
    .join("");

test.for([
  ["See src/main.rs:12, then lib.rs:3:9.", "See [src/main.rs@12], then [lib.rs@3]."],
  ["问题在src/pay.ts:40-44里", "问题在[src/pay.ts@40]里"],
  ["/tmp/a.py:7:print(1)", "[/tmp/a.py@7]:print(1)"],
  ["http://host.rs:8080/a.js:1 example.com:443 127.0.0.1:80 at 12:30", undefined],
])("finds the mentions in %s", ([text = "", expected]) => {
  expect(marked(text)).toBe(expected ?? text);
});

test("a code span may name any file", () => {
  expect(marked("文档/说明.md:3", true)).toBe("[文档/说明.md@3]");
  expect(marked("app/[id]/page.tsx:3", true)).toBe("[app/[id]/page.tsx@3]");
});
