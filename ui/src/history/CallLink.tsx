import type { FileDiff, JsonValue, ToolCall, ToolOutput } from "../protocol";
import { FileLink } from "./FileLink";

/** Opens a file at its first change. */
export function DiffLink({ diff: { path, hunks } }: { diff: FileDiff }) {
  const [hunk] = hunks;
  return <FileLink path={path} line={hunk && hunk.new_start + hunk.lines.findIndex((line) => line[0] !== " ")} />;
}

/** For a tool's card: opens the call's file, if it has one. */
export function CallLink({ call, output }: { call: ToolCall; output?: ToolOutput }) {
  if (output?.detail?.type === "diff") return <DiffLink diff={output.detail.diff} />;
  const { file_path: path, offset } = (call.input ?? {}) as Record<string, JsonValue>;
  if (typeof path !== "string" || !["Read", "Write", "Edit"].includes(call.name)) return null;
  return <FileLink path={path} line={Number(offset) || undefined} />;
}
