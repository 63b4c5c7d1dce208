export interface Mention {
  text: string;
  path: string;
  line: number;
}

/** A path with an extension, then a line, and perhaps a column or a last line. Not the inside of a URL. */
const MENTION = /(?<![\w./@~:-])([\w./@~-]{1,300}\.([A-Za-z]\w{0,9})):(\d{1,9})(?:[:-]\d+)?\b/g;
/** Where the whole text is one mention, as in a code span, its name may have any letters. */
const WHOLE = /^([^\s:]{1,300}\.([A-Za-z]\w{0,9})):(\d{1,9})(?:[:-]\d+)?$/g;
/** `example.com:8080` is a host and a port. */
const DOMAINS = new Set(["com", "org", "net", "io", "dev", "ai", "cn", "local", "internal", "test", "invalid"]);

/** Splits text at every `path:line`. The pieces add up to the text. */
export function splitMentions(text: string, isCode = false): (string | Mention)[] {
  const pieces: (string | Mention)[] = [];
  let done = 0;
  for (const match of text.matchAll(isCode && text.match(WHOLE) ? WHOLE : MENTION)) {
    const [whole, path = "", extension = "", line] = match;
    if (DOMAINS.has(extension)) continue;
    pieces.push(text.slice(done, match.index), { text: whole, path, line: Number(line) });
    done = match.index + whole.length;
  }
  return [...pieces, text.slice(done)].filter(Boolean);
}
