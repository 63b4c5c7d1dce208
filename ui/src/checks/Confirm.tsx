import { Button } from "../controls/Button";
import { useBusy } from "../controls/useBusy";
import { checksCommand } from "../engine/client";
import type { ProjectChecks, RunId } from "../protocol";
import { attempt, notify } from "../state/toasts";
import { useCommandFields } from "./Commands";
import { t } from "./strings";

/** Asks once what a project's checks are, and runs them on the result at hand. */
export function Confirm({ project, checks, run }: { project: string; checks: ProjectChecks; run: RunId }) {
  const { commands, fields } = useCommandFields(checks);
  const { busy, error, run: work } = useBusy();

  async function confirm() {
    await checksCommand("Save", { project, commands });
    // This form is gone by now, and could not show a failure.
    await attempt(checksCommand("Run", { run, again: false }));
  }

  async function decline() {
    await checksCommand("Save", { project, commands: [] });
    notify({ text: t.savedNone });
  }

  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (commands.length > 0) void work(confirm);
      }}
    >
      <h3 className="caption">{t.unconfirmed}</h3>
      <p className="field-hint">
        {t.help} {checks.proposed.length === 0 && t.noProposals}
      </p>
      {fields}
      {error && (
        <p className="bad verbatim" role="alert">
          {error}
        </p>
      )}
      <div className="row wrap">
        <Button type="submit" disabled={busy || commands.length === 0}>
          {t.confirmAndRun}
        </Button>
        <Button variant="quiet" disabled={busy} onClick={() => work(decline)}>
          {t.hasNone}
        </Button>
      </div>
    </form>
  );
}
