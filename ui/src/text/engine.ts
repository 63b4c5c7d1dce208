import { catalogue } from "./catalogue";
import { zh } from "./engineZh";

/**
 * The engine writes English, which models, the command line and the journal all get. As in gettext, that text is the key
 * to its translation: `{}` stands for a value in a key, and `{0}` for the first value in a translation.
 */
export interface Translations {
  messages: Record<string, string>;
  /** What the engine puts together to be a value in a message. */
  phrases: Record<string, string>;
}

const { messages, phrases } = catalogue<Translations>({ messages: {}, phrases: {} }, { zh });

const patterns = new Map<string, RegExp>();

function patternOf(english: string): RegExp {
  const escaped = (part: string) => part.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  const pattern = patterns.get(english) ?? new RegExp(`^${english.split("{}").map(escaped).join("(.*?)")}$`, "s");
  patterns.set(english, pattern);
  return pattern;
}

function translate(text: string, table: Record<string, string>, ofValue: (value: string) => string): string {
  for (const [english, translation] of Object.entries(table)) {
    const values = patternOf(english).exec(text)?.slice(1);
    if (values) return translation.replace(/\{(\d)\}/g, (_, index) => ofValue(values[index] ?? ""));
  }
  return text;
}

/** A message of the engine's in the window's language, or unchanged when it has no translation. */
export function translateMessage(text: string): string {
  return translate(text, messages, (value) => translate(value, phrases, String));
}
