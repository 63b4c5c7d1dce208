import { TriangleAlert } from "lucide-react";
import { Button } from "../controls/Button";
import type { Overlap, RunSummary } from "../protocol";
import { showSession } from "../state/sessions";
import { useEntry } from "../state/store";
import { attempt } from "../state/toasts";
import { overlaps } from "./state";
import { t } from "./strings";
import "./overlaps.css";

const FILES_NAMED = 5;

const sentence = ({ description, files }: Overlap) =>
  t.sameLines(description, files.slice(0, FILES_NAMED), files.length - FILES_NAMED);

/** For a row: the first file and task, and the rest on hover. */
export function OverlapMark({ run }: { run: RunSummary }) {
  const all = useEntry(overlaps, run.id) ?? [];
  const [first] = all;
  if (!first) return null;
  const whole = all.map(sentence).join("\n");
  return (
    <span className="overlaps-mark ask" title={whole}>
      <TriangleAlert role="img" aria-label={whole} />
      <span className="truncate">{t.versus(first.files[0]?.split("/").pop() ?? "", first.description)}</span>
      {all.length > 1 && `+${all.length - 1}`}
    </span>
  );
}

/** For a review. */
export function OverlapNotes({ run }: { run: RunSummary }) {
  return useEntry(overlaps, run.id)?.map((overlap) => (
    <div key={overlap.other} className="overlaps-note row">
      <TriangleAlert className="ask" />
      <span className="grow verbatim">
        {sentence(overlap)} <span className="dim">{t.consequence}</span>
      </span>
      <Button variant="chip" onClick={() => attempt(showSession(overlap.session, overlap.other, "changes"))}>
        {t.showOther}
      </Button>
    </div>
  ));
}
