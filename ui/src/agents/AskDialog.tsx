import { type ReactNode, useState } from "react";
import { Button } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { Field, Input, TextArea } from "../controls/Field";
import { isSubmitKey } from "../controls/keys";
import { messageOf } from "../engine/client";
import { common } from "../text/strings";
import { t } from "./strings";

interface Props {
  title: string;
  label: string;
  action: string;
  hint?: string;
  initial?: string;
  multiline?: boolean;
  /** The dialog stays, with what was typed, until this has succeeded. */
  onSubmit: (text: string) => unknown;
  onClose: () => void;
  children?: ReactNode;
}

/** Asks for one piece of text. */
export function AskDialog({ title, label, action, hint, initial = "", multiline, onSubmit, onClose, children }: Props) {
  const [text, setText] = useState(initial);
  const [error, setError] = useState<string>();
  const [busy, setBusy] = useState(false);
  const blocked = busy || !text.trim();

  async function submit() {
    if (blocked) return;
    setBusy(true);
    try {
      await onSubmit(text.trim());
      onClose();
    } catch (failure) {
      setError(messageOf(failure));
      setBusy(false);
    }
  }

  const field = {
    "data-autofocus": true,
    "aria-label": label,
    value: text,
    onChange: (event: { target: { value: string } }) => setText(event.target.value),
  };
  const actions = (
    <>
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button type="submit" variant="primary" disabled={blocked}>
        {busy ? t.working : action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} onSubmit={submit} actions={actions}>
      <Field label={label} hint={hint} error={error}>
        {multiline ? (
          <TextArea
            rows={4}
            {...field}
            onKeyDown={(event) => {
              if (!isSubmitKey(event)) return;
              event.preventDefault();
              void submit();
            }}
          />
        ) : (
          <Input {...field} />
        )}
      </Field>
      {children}
    </Dialog>
  );
}
