/** The user's language without its region, such as `en` or `zh`. */
const { language } = new Intl.Locale(new Intl.DateTimeFormat().resolvedOptions().locale);

/**
 * A folder's strings: plain text, or functions where a value goes in. English fixes the type, so a translation with a
 * missing or surplus entry does not compile.
 */
export function catalogue<Strings>(english: Strings, translations: Record<string, NoInfer<Strings>> = {}): Strings {
  return translations[language] ?? english;
}

/** For English catalogues: `plural(2, "file")` is "2 files". */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}
