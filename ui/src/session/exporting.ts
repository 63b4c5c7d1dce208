import { historyCommand } from "../engine/client";
import { shell } from "../engine/shell";
import type { ExportFormat, SessionSummary } from "../protocol";
import { attempt, notify } from "../state/toasts";
import { t } from "./strings";

const EXTENSIONS: Record<ExportFormat, string> = { markdown: "md", json: "json" };

async function save({ id, title }: SessionSummary, format: ExportFormat) {
  const name = title.match(/[\p{L}\p{N}]{1,40}/gu)?.join("-") ?? id;
  const path = await shell.pickFile(`${[...name].slice(0, 60).join("")}.${EXTENSIONS[format]}`);
  if (path === null) return;
  await historyCommand("SaveExport", { session: id, format, path });
  notify({ text: t.exported(path) });
}

export function exportItems(session: SessionSummary) {
  return (Object.keys(EXTENSIONS) as ExportFormat[]).map((format) => ({
    label: t.exportAs[format],
    onSelect: () => attempt(save(session, format)),
  }));
}
