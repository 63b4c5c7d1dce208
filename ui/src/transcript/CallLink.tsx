import { DiffLink, FileLink } from "../controls/FileLink";
import type { JsonValue, ToolCall, ToolOutput } from "../protocol";

/** For a tool's card: opens the call's file, if it has one. */
export function CallLink({ call, output }: { call: ToolCall; output?: ToolOutput }) {
  if (output?.detail?.type === "diff") return <DiffLink diff={output.detail.diff} />;
  const { file_path: path, offset } = (call.input ?? {}) as Record<string, JsonValue>;
  if (typeof path !== "string" || !["Read", "Write", "Edit"].includes(call.name)) return null;
  return <FileLink path={path} line={Number(offset) || undefined} />;
}
