import { useState } from "react";
import { Button } from "../controls/Button";
import { Checkbox, Input } from "../controls/Field";
import { FormDialog } from "../controls/FormDialog";
import { Pending } from "../controls/Placeholder";
import { checksCommand } from "../engine/client";
import type { ProjectChecks } from "../protocol";
import { common } from "../text/strings";
import { useProjectChecks } from "./queries";
import { t } from "./strings";
import "./checks.css";

interface Line {
  command: string;
  isUsed: boolean;
  /** The file that suggested it. */
  source?: string;
}

/** The confirmed commands, then the other proposals. The recommended ones start ticked while nothing has been confirmed. */
function linesOf({ commands, proposed }: ProjectChecks): Line[] {
  const others = proposed.filter(({ command }) => !commands?.includes(command));
  const lines = [
    ...(commands ?? []).map((command) => ({ command, isUsed: true })),
    ...others.map((proposal) => ({ ...proposal, isUsed: commands === null && proposal.is_recommended })),
  ];
  return lines.length > 0 ? lines : [{ command: "", isUsed: true }];
}

/** The fields in which a project's checks are ticked and edited, and the commands that they hold. */
export function useCommandFields(checks: ProjectChecks | undefined) {
  const [edited, setEdited] = useState<Line[]>();
  const lines = edited ?? (checks ? linesOf(checks) : []);
  const commands = lines.flatMap(({ command, isUsed }) => (isUsed && command.trim()) || []);
  const fields = (
    <div className="checks-fields">
      {lines.map((line, index) => (
        // Lines are only ever added at the end.
        <div key={index} className="row">
          <Checkbox
            aria-label={t.use(line.command)}
            checked={line.isUsed}
            onChange={(isUsed) => setEdited(lines.with(index, { ...line, isUsed }))}
          />
          <Input
            className="mono grow"
            aria-label={t.command(index + 1)}
            autoFocus={edited !== undefined}
            value={line.command}
            onChange={({ target }) => setEdited(lines.with(index, { command: target.value, isUsed: true }))}
          />
          {line.source && (
            <span className="meta truncate" title={line.source}>
              {t.from(line.source)}
            </span>
          )}
        </div>
      ))}
      <Button variant="chip" onClick={() => setEdited([...lines, { command: "", isUsed: true }])}>
        {t.add}
      </Button>
    </div>
  );
  return { commands, fields };
}

export function CommandsDialog({ project, onClose }: { project: string; onClose: () => void }) {
  const query = useProjectChecks(project);
  const { commands, fields } = useCommandFields(query.data);
  return (
    <FormDialog
      wide
      title={t.editTitle}
      action={common.save}
      onSubmit={query.data && (() => checksCommand("Save", { project, commands }))}
      onClose={onClose}
    >
      <p className="dim">{t.help}</p>
      {query.data ? fields : <Pending {...query} />}
    </FormDialog>
  );
}
