import { Button } from "../controls/Button";
import { useBusy } from "../controls/useBusy";
import { reviewCommand } from "../engine/client";
import type { Rebuild, RunId } from "../protocol";
import { t } from "./strings";

export function Rebuilds({ run, rebuilds }: { run: RunId; rebuilds: Rebuild[] }) {
  return rebuilds.map((rebuild) => <Offer key={rebuild.path} run={run} rebuild={rebuild} />);
}

function Offer({ run, rebuild: { path, folder, command } }: { run: RunId; rebuild: Rebuild }) {
  const { busy, error, run: work } = useBusy();
  return (
    <section className="review-rebuild card stack" aria-label={t.rebuild}>
      <div className="row wrap">
        <b className="ask">{t.outdated(path)}</b>
        <code className="verbatim">{command}</code>
        <span className="meta grow">{t.runsIn(folder)}</span>
        <Button disabled={busy} onClick={() => work(() => reviewCommand("Rebuild", { run, path }))}>
          {busy ? t.rebuilding : t.runRebuild}
        </Button>
      </div>
      {error && (
        <pre className="bad verbatim" role="alert">
          {error}
        </pre>
      )}
    </section>
  );
}
