import { type ReactNode, useState } from "react";
import { getDraft, setDraft } from "../composer/drafts";
import { Button, type ButtonProps } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { Checkbox, Field, Select } from "../controls/Field";
import { Pending } from "../controls/Placeholder";
import { sessionCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { SessionSummary, UndoTarget } from "../protocol";
import { firstLine, textOf } from "../text/format";
import { common } from "../text/strings";
import { reviewCommand } from "./command";
import { FileList } from "./FileList";
import { FormDialog } from "./FormDialog";
import { t } from "./strings";

const ACTIONS = { run: t.undo, rewind: t.rewind, undo: t.redo };

interface UndoProps {
  title: string;
  target: UndoTarget;
}

export function UndoButton({ title, target, ...button }: UndoProps & ButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {isOpen && (
        <UndoDialog title={title} target={target} onClose={() => setOpen(false)}>
          {target.type === "run" && <p className="dim">{t.undoHelp}</p>}
        </UndoDialog>
      )}
    </>
  );
}

interface UndoDialogProps extends UndoProps {
  onDone?: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Shows what would change before anything does. */
function UndoDialog({ title, target, onDone, onClose, children }: UndoDialogProps) {
  const key = JSON.stringify(target);
  const query = useQuery(key, () => reviewCommand("PreviewUndo", { target }));
  const [understood, setUnderstood] = useState<ReadonlySet<string>>(new Set());
  const preview = query.data;
  const doubts = [
    ...(preview?.conflicts.length ? [t.overwrites] : []),
    ...(preview?.shared.length ? [t.shared(preview.shared)] : []),
  ];
  const shown = new Set(preview?.files.map((file) => file.diff.path));
  const skipped = preview?.conflicts.filter(({ path }) => !shown.has(path)) ?? [];

  async function undo() {
    const undoing = reviewCommand("Undo", { target, confirmed: doubts.length > 0 });
    undoing.catch(query.reload);
    await undoing;
    await onDone?.();
  }

  const isReady = preview && doubts.every((doubt) => understood.has(key + doubt));
  return (
    <FormDialog
      wide
      title={title}
      action={ACTIONS[target.type]}
      onSubmit={isReady ? undo : undefined}
      onClose={onClose}
    >
      {children}
      {!preview && <Pending {...query} />}
      {[...(preview?.gaps ?? []), ...skipped.map(({ path, cause }) => `${path} ${cause}.`)].map((gap) => (
        <p key={gap} className="ask verbatim">
          {gap}
        </p>
      ))}
      {doubts.map((doubt) => (
        <Checkbox
          key={doubt}
          checked={understood.has(key + doubt)}
          onChange={() => setUnderstood(understood.symmetricDifference(new Set([key + doubt])))}
        >
          <span className="ask">{doubt}</span>
        </Checkbox>
      ))}
      {preview?.files.length === 0 && <p className="dim">{t.noFileChanges}</p>}
      {preview && preview.files.length > 0 && <FileList files={preview.files} conflicts={preview.conflicts} />}
      <p className="review-remark">{t.notCovered}</p>
    </FormDialog>
  );
}

export function RewindDialog({ session: { id, lead }, onClose }: { session: SessionSummary; onClose: () => void }) {
  const query = useQuery(id, () => reviewCommand("RewindPoints", { session: id }));
  const [chosen, setChosen] = useState<number>();
  const seq = chosen ?? query.data?.at(-1)?.seq;
  if (!query.data && query.error === undefined) return null;
  if (!query.data || seq === undefined) {
    return (
      <Dialog title={t.rewindTitle} onClose={onClose} actions={<Button onClick={onClose}>{common.close}</Button>}>
        {query.data ? t.noMessages : <Pending {...query} />}
      </Dialog>
    );
  }

  /** The message goes back into the composer, to be changed and sent again. */
  const restoreMessage = async () => {
    const { body } = await sessionCommand("Event", { session: id, seq });
    if (body.type === "mail_read" && !getDraft(lead).text) setDraft(lead, { text: textOf(body.mail.content) });
  };
  const options = query.data.map((point, index) => ({
    value: String(point.seq),
    label: `${index + 1}. ${firstLine(point.text).slice(0, 90)}`,
  }));
  const target: UndoTarget = { type: "rewind", session: id, seq };
  return (
    <UndoDialog title={t.rewindTitle} target={target} onDone={restoreMessage} onClose={onClose}>
      <Field label={t.rewindTo} hint={t.rewindHelp}>
        <Select value={String(seq)} options={options} onChange={(value) => setChosen(Number(value))} />
      </Field>
    </UndoDialog>
  );
}
