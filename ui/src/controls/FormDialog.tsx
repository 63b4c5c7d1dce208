import type { ReactNode } from "react";
import { common } from "../text/strings";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { useBusy } from "./useBusy";

interface FormDialogProps {
  title: string;
  action: string;
  wide?: boolean;
  /** Undefined while the form is incomplete. The dialog closes on success, and shows a failure. */
  onSubmit?: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

export function FormDialog({ title, action, wide, onSubmit, onClose, children }: FormDialogProps) {
  const { busy, error, run } = useBusy();
  const actions = (
    <>
      <span className="grow bad verbatim" role="alert">
        {error}
      </span>
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button type="submit" variant="primary" disabled={busy || !onSubmit}>
        {action}
      </Button>
    </>
  );
  const submit = () => onSubmit && run(() => onSubmit().then(onClose));
  return (
    <Dialog title={title} wide={wide} actions={actions} onSubmit={submit} onClose={onClose}>
      {children}
    </Dialog>
  );
}
