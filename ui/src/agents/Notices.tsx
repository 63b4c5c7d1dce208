import { Button } from "../controls/Button";
import { DiffView } from "../controls/Diff";
import { StatusSymbol } from "../controls/StatusSymbol";
import { agentsCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { AgentEntry } from "../protocol";
import { useProject } from "../state/project";
import { attempt } from "../state/toasts";
import { relativePath } from "../text/format";
import { discardChanges } from "./AgentMenu";
import { showAgent } from "./client";
import { dropDraft, newDraft } from "./drafts";
import type { Edit, EditState } from "./Edit";
import { t } from "./strings";

/** Whether the saved file is in use, and what it overrides. */
export function EntryNotices({ entry, entries }: { entry: AgentEntry; entries: AgentEntry[] }) {
  const project = useProject().path;
  const winner = entries.find(({ key }) => key === entry.overridden_by);
  const others = winner ? [winner] : entries.filter(({ overridden_by }) => overridden_by === entry.key);
  return (
    <>
      {entry.state !== "loaded" && (
        <p className="agents-notice bad" role="status">
          {t[entry.state]} {entry.is_latin1 && t.latin1}
        </p>
      )}
      {others.length > 0 && (
        <p className="agents-notice dim row wrap">
          {winner ? t.overriddenBy : t.overrides}{" "}
          {others.map(({ key, scope, path }) => (
            <button key={key} type="button" className="link truncate" onClick={() => showAgent(key)}>
              {t.location(scope, path && relativePath(path, project))}
            </button>
          ))}
        </p>
      )}
    </>
  );
}

interface DiskChangeProps {
  edit: Edit;
  state: EditState;
  disk: string | null;
  onConflict: () => void;
}

export function DiskChange({ edit, state: { base, text }, disk, onConflict }: DiskChangeProps) {
  const offer = useQuery(`${base}\0${disk}`, () =>
    agentsCommand("Merge", { base, draft: text, disk: disk ?? base }),
  ).data;

  async function merge() {
    if ((await edit.merge()) > 0) onConflict();
  }

  async function keepAsNew() {
    showAgent(newDraft(edit.project, (await edit.settled()).text));
    dropDraft(edit.project, edit.item);
  }

  return (
    <div className="agents-notice stack" role="alert">
      <div className="row wrap">
        <StatusSymbol kind="warning" />
        <span className="grow">
          {disk === null ? t.deletedOnDisk : t.changedOnDisk}{" "}
          {offer && offer.conflicts > 0 && t.conflicts(offer.conflicts)}
        </span>
        <Button onClick={() => discardChanges(edit)}>{t.takeDisk}</Button>
        <Button variant="primary" onClick={() => attempt(disk === null ? keepAsNew() : merge())}>
          {disk === null ? t.keepAsNew : t.merge}
        </Button>
      </div>
      {offer && disk !== null && <DiffView diff={offer.disk_changes} maxLines={8} />}
    </div>
  );
}

export function Problems({
  state: { problems, failure },
  onShow,
}: {
  state: EditState;
  onShow: (line: number) => void;
}) {
  if (problems.length === 0 && failure === undefined) return null;
  return (
    <section className="agents-problems scroll" aria-label={t.problems}>
      {failure !== undefined && (
        <p className="item bad" role="alert">
          {failure}
        </p>
      )}
      {problems.map(({ severity, line, message, fix }) => (
        <button key={`${line} ${message}`} type="button" className="item row" onClick={() => onShow(line)}>
          <StatusSymbol kind={severity === "error" ? "failed" : "warning"} />
          <span className="grow verbatim">
            <Ticked text={message} />{" "}
            <span className="dim">
              <Ticked text={fix} />
            </span>
          </span>
          <span className="meta">{t.line(line)}</span>
        </button>
      ))}
    </section>
  );
}

/** Draws what stands between backticks as code. */
function Ticked({ text }: { text: string }) {
  return Array.from(text.matchAll(/`([^`]*)`|`?[^`]*/g), (part) =>
    part[1] ? <code key={part.index}>{part[1]}</code> : part[0],
  );
}
