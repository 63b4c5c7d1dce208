import { type Language, language } from "./language";

/** A folder's strings in the window's language: plain text, or functions where a value goes in. */
export function catalogue<Strings>(english: Strings, translations: Record<Exclude<Language, "en">, Strings>): Strings {
  return language === "en" ? english : translations[language];
}

/** For English catalogues: `plural(2, "file")` is "2 files". */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/** For Chinese catalogues: `counted(2, "个文件")` is "2 个文件". */
export function counted(count: number, unit: string): string {
  return `${count.toLocaleString("zh-CN")} ${unit}`;
}
