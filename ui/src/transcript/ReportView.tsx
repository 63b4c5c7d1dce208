import { LongText } from "../controls/LongText";
import { Markdown } from "../controls/Markdown";
import type { Report } from "../protocol";
import { t } from "./strings";
import { Output } from "./Terminal";

export function ReportView({ report, isOutput }: { report: Report; isOutput: boolean }) {
  if (isOutput) return <Output className="mono" text={report.result || t.noOutput} />;
  const sections = [
    { title: t.scope, text: report.scope },
    { title: t.result, text: report.result || t.noResult },
    { title: t.keyFiles, text: report.key_files },
  ];
  return (
    <div className="stack">
      {sections
        .filter(({ text }) => text)
        .map(({ title, text }) => (
          <div key={title}>
            <h3 className="caption">{title}</h3>
            <Markdown text={text} />
          </div>
        ))}
      {report.files_changed.length > 0 && (
        <div>
          <h3 className="caption">{t.filesChanged}</h3>
          <LongText className="mono" text={report.files_changed.join("\n")} />
        </div>
      )}
    </div>
  );
}
