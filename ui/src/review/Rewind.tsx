import { useState } from "react";
import { getDraft, setDraft } from "../composer/drafts";
import { Button } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { Field, Select } from "../controls/Field";
import { Pending } from "../controls/Placeholder";
import { reviewCommand, sessionCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { Rewind, SessionSummary } from "../protocol";
import { firstLine, textOf } from "../text/format";
import { common } from "../text/strings";
import { t } from "./strings";
import { UndoButton, UndoDialog } from "./UndoDialog";

interface RewindProps {
  session: SessionSummary;
  /** The latest one that is in effect. */
  rewind: Rewind | null;
}

/** The composer holds the message that the latest rewind took out, unless the user has written something else. */
async function updateComposer({ session: { id, lead }, rewind }: RewindProps, fillsEmpty: boolean) {
  async function messageOf(rewind: Rewind | null | undefined) {
    if (rewind?.message == null) return "";
    const { body } = await sessionCommand("Event", { session: id, seq: rewind.message });
    return body.type === "mail_read" ? textOf(body.mail.content) : "";
  }
  const { runs } = await sessionCommand("Open", { session: id });
  const [was, is] = await Promise.all([
    messageOf(rewind),
    messageOf(runs.find((run) => run.id === lead)?.review.rewind),
  ]);
  const { text } = getDraft(lead);
  if (text ? text === was : fillsEmpty) setDraft(lead, { text: is });
}

export function TakeRewindBack({ session, rewind }: RewindProps) {
  return (
    rewind && (
      <UndoButton
        title={t.unrewindTitle}
        target={{ type: "undo", session: session.id, id: rewind.id }}
        onDone={() => updateComposer({ session, rewind }, false)}
      >
        {t.unrewindAction}
      </UndoButton>
    )
  );
}

export function RewindDialog({ session, rewind, onClose }: RewindProps & { onClose: () => void }) {
  const query = useQuery(session.id, () => reviewCommand("RewindPoints", { session: session.id }));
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
  const options = query.data.map((point, index) => ({
    value: String(point.seq),
    label: `${index + 1}. ${firstLine(point.text).slice(0, 90)}`,
  }));
  return (
    <UndoDialog
      title={t.rewindTitle}
      target={{ type: "rewind", session: session.id, seq }}
      onDone={() => updateComposer({ session, rewind }, true)}
      onClose={onClose}
    >
      <Field label={t.rewindTo} hint={t.rewindHelp}>
        <Select value={String(seq)} options={options} onChange={(value) => setChosen(Number(value))} />
      </Field>
    </UndoDialog>
  );
}
