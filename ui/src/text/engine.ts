import type { Reason, Template } from "../protocol";
import { catalogue } from "./catalogue";
import { zh } from "./engineZh";

const translations = new Map(Object.entries(catalogue<Partial<typeof zh>>({}, { zh })));

/** The engine's words in the window's language. They stay as they are without a template, or with an unknown one. */
export function translate(english: string, template?: Template | null): string {
  const write = template && translations.get(template.code);
  if (!write) return english;
  const values = Object.entries(template.values).map(([name, text]) => [name, translate(text.english, text.template)]);
  return write(Object.fromEntries(values));
}

export function translateReason(reason: Reason | null): string | undefined {
  return reason ? translate(reason.message, reason.template) : undefined;
}
