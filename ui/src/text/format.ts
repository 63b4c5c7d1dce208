import type { Clock, Content, Spend } from "../protocol";
import { common } from "./strings";

/** The engine's `Spend::cost` must agree. Both are tested against `testing/costs.ts`. */
export function formatUsd(usd: number): string {
  return usd > 0 && usd < 0.01 ? "<$0.01" : `$${(Math.round(usd * 100) / 100).toFixed(2)}`;
}

export function formatCost(spend: Spend): string {
  return spend.unpriced ? common.unknownCost : formatUsd(spend.usd);
}

/** 9s, 2m 5s, 1h 12m. */
export function formatDuration(millis: number): string {
  const seconds = Math.floor(millis / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return common.seconds(seconds);
  if (minutes < 60) return `${common.minutes(minutes)} ${common.seconds(seconds % 60)}`;
  return `${common.hours(Math.floor(minutes / 60))} ${common.minutes(minutes % 60)}`;
}

/** now, 5m, 2h, 3d. */
export function formatAge(at: number, now = Date.now()): string {
  const minutes = Math.floor((now - at) / 60_000);
  if (minutes < 1) return common.now;
  if (minutes < 60) return common.minutes(minutes);
  return minutes < 1440 ? common.hours(Math.floor(minutes / 60)) : common.days(Math.floor(minutes / 1440));
}

/** Such as "09:05". It avoids `Intl`, whose date formats are slow to load at start-up. */
export function formatTimeOfDay(at: number): string {
  return new Date(at).toTimeString().slice(0, 5);
}

export function formatCount(count: number): string {
  return count.toLocaleString(common.locale);
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function readClock(clock: Clock, now: number): number {
  return clock.elapsed + (clock.since === null ? 0 : Math.max(0, now - clock.since));
}

export function relativePath(path: string, folder: string): string {
  return path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}

export function folderName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** `provider/id` without the provider. */
export function modelId(model: string): string {
  return model.slice(model.indexOf("/") + 1);
}

export function textOf(content: Content[]): string {
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");
}

/** 0:21, 3:02, 1:15:00. */
export function formatStopwatch(millis: number): string {
  const seconds = Math.floor(millis / 1000);
  const pad = (count: number) => String(count % 60).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${pad(minutes)}`}:${pad(seconds)}`;
}

/** A model's id without what only lengthens it: `anthropic/claude-opus-4-5-20251101` is `opus-4-5`. */
export function shortModel(model: string): string {
  return model.replace(/^.*\/(claude-)?|-\d{8}$/g, "");
}

export function firstLine(text: string): string {
  return /\S.*/.exec(text)?.[0].slice(0, 300) ?? "";
}
