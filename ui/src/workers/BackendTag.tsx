import { Chip } from "../controls/Chip";
import type { RunSummary } from "../protocol";
import { t } from "./strings";

/** Where a run works, unless that is in the app. */
export function BackendTag({ run: { worker } }: { run: RunSummary }) {
  if (!worker.backend) return null;
  const backend = worker.backend.type === "remote" ? `@${worker.backend.host}` : t.backends[worker.backend.type];
  return <Chip title={t.runsIn(backend)}>{backend}</Chip>;
}
