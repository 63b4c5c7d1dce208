/** Each under its own name, so that it can be found from any other. */
export const LANGUAGES = { en: "English", zh: "简体中文" };
export type Language = keyof typeof LANGUAGES;

const STORAGE_KEY = "language";

const known = (code: string | null | undefined) => (Object.keys(LANGUAGES) as Language[]).find((one) => one === code);

/** Undefined while the window follows the system. Unit tests have no storage. */
export const chosenLanguage = known(globalThis.localStorage?.getItem(STORAGE_KEY));

/** Fixed until the page loads again, so that strings can be constants. A collator is the quickest to tell the locale. */
export const language = chosenLanguage ?? known(new Intl.Collator().resolvedOptions().locale.split("-")[0]) ?? "en";

export function keepLanguage(choice: Language | "system") {
  localStorage.setItem(STORAGE_KEY, choice);
}
