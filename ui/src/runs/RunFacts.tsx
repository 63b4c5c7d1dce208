import { Chip } from "../controls/Chip";
import type { RunSummary } from "../protocol";
import { useNow } from "../state/clock";
import { isWorking } from "../state/runs";
import { formatDuration, readClock, shortModel } from "../text/format";
import { BackendTag } from "../workers/BackendTag";
import { t } from "./strings";

export function Elapsed({ run, format = formatDuration }: { run: RunSummary; format?: (millis: number) => string }) {
  return format(readClock(run.time, useNow(run.time.since !== null)));
}

export function SilentMark({ run }: { run: RunSummary }) {
  if (!run.silent || !isWorking(run)) return null;
  return (
    <Chip tone="ask" title={t.silentFor}>
      {t.silent}
    </Chip>
  );
}

export function RunTags({ run }: { run: RunSummary }) {
  return (
    <span className="run-tags grow">
      <SilentMark run={run} />
      <BackendTag run={run} />
      {run.review.isolation?.rerun_of && <Chip>{t.rerun}</Chip>}
      {run.review.isolation && !run.review.isolation.attempt && <Chip>{t.worktree}</Chip>}
      {run.model && run.kind !== "attempts" && <Chip title={run.model}>{shortModel(run.model)}</Chip>}
      {run.background && <Chip>{run.kind === "teammate" ? t.teammate : t.background}</Chip>}
      {run.read_only && <Chip>{t.readOnly}</Chip>}
    </span>
  );
}
