import { type ReactNode, useState } from "react";
import { Button, type ButtonProps } from "../controls/Button";
import { Checkbox } from "../controls/Field";
import { FormDialog } from "../controls/FormDialog";
import { Pending } from "../controls/Placeholder";
import { useWindowFocus } from "../controls/useWindowFocus";
import { reviewCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { UndoTarget } from "../protocol";
import { translate } from "../text/engine";
import { FileList } from "./FileList";
import { type LeftOut, pickKey } from "./state";
import { t } from "./strings";

const ACTIONS = { run: t.undo, step: t.undo, rewind: t.rewind, undo: t.redo };

interface UndoProps {
  title: string;
  target: UndoTarget;
  onDone?: () => Promise<unknown>;
}

export function UndoButton({ title, target, onDone, ...button }: UndoProps & ButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {isOpen && (
        <UndoDialog title={title} target={target} onDone={onDone} onClose={() => setOpen(false)}>
          {target.type !== "undo" && <p className="dim">{t.undoHelp}</p>}
        </UndoDialog>
      )}
    </>
  );
}

interface UndoDialogProps extends UndoProps {
  onClose: () => void;
  children: ReactNode;
}

/** Shows what would change before anything does. A file whose change may be the user's starts unticked. */
export function UndoDialog({ title, target, onDone, onClose, children }: UndoDialogProps) {
  const key = JSON.stringify(target);
  const query = useQuery(key, () => reviewCommand("PreviewUndo", { target }));
  useWindowFocus(query.reload);
  const [ticks, setTicks] = useState<LeftOut>({});
  const [understood, setUnderstood] = useState<string>();
  const preview = query.data;
  const { files = [], conflicts, shared = [] } = preview ?? {};

  const doubted = new Set(shared);
  const unticked = files.filter((file) => doubted.has(file.diff.path)).map((file) => [pickKey(file), [0]]);
  const leftOut: LeftOut = { ...Object.fromEntries(unticked), ...ticks };
  const keep = files.filter((file) => leftOut[pickKey(file)]?.length).map((file) => file.diff.path);
  const shown = new Set(files.map((file) => file.diff.path));
  const picked = shown.difference(new Set(keep));
  const overwritten = conflicts?.map(({ path }) => path).filter((path) => picked.has(path)) ?? [];
  const overwrites = overwritten.length > 0;
  // A conflict that appears later is not one that the user has agreed to.
  const agreement = JSON.stringify([target, overwritten]);
  const remarks = [
    ...(preview?.gaps.map((gap) => translate(gap, preview.templates[gap])) ?? []),
    ...(preview?.commits.map(t.commitStays) ?? []),
    ...(preview?.generated.length ? [t.generatedStays(preview.generated)] : []),
    ...(conflicts?.filter(({ path }) => !shown.has(path)).map(({ path, cause }) => `${path} ${cause}.`) ?? []),
  ];

  async function undo() {
    const undoing = reviewCommand("Undo", { target, keep, confirmed_files: [...overwritten, ...shared] });
    undoing.catch(query.reload);
    await undoing;
    await onDone?.();
  }

  const hasEffect = picked.size > 0 || keep.length === 0 || target.type === "rewind";
  const isReady = preview && hasEffect && (!overwrites || understood === agreement);
  const action = ACTIONS[target.type];
  return (
    <FormDialog
      wide
      title={title}
      action={keep.length > 0 ? t.someFiles(action, picked.size, files.length) : action}
      onSubmit={isReady ? undo : undefined}
      onClose={onClose}
    >
      {children}
      {!preview && <Pending {...query} />}
      {remarks.map((remark) => (
        <p key={remark} className="ask verbatim">
          {remark}
        </p>
      ))}
      {overwrites && (
        <Checkbox
          checked={understood === agreement}
          onChange={(checked) => setUnderstood(checked ? agreement : undefined)}
        >
          <span className="ask">{t.overwrites}</span>
        </Checkbox>
      )}
      {preview && files.length === 0 && remarks.length === 0 && <p className="dim">{t.noFileChanges}</p>}
      {files.length > 0 && (
        <FileList
          files={files}
          conflicts={conflicts}
          picking={{ leftOut, onChange: setTicks, wholeFiles: true }}
          warning={{ paths: shared, text: t.mayBeYours }}
        />
      )}
      <p className="review-remark">{t.notCovered}</p>
    </FormDialog>
  );
}
