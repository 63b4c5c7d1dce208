import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { isComposing } from "./keys";

interface DialogProps {
  title: string;
  /** Called on Escape. Without it, the dialog cannot be dismissed. */
  onClose?: () => void;
  /** Called on Enter in a field, and by a button with `type="submit"`. */
  onSubmit?: () => void;
  actions?: ReactNode;
  wide?: boolean;
  children?: ReactNode;
}

/** Modal for as long as it is mounted. Focus starts on the element marked `data-autofocus`, or the first control. */
export function Dialog({ title, onClose, onSubmit, actions, wide, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();

  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("[data-autofocus]")?.focus();
    return () => dialog?.close();
  }, []);

  return (
    <dialog
      ref={element}
      className="dialog"
      data-wide={wide}
      aria-labelledby={titleId}
      onKeyDown={(event) => {
        event.stopPropagation();
        if (event.key !== "Escape" || isComposing(event)) return;
        event.preventDefault();
        onClose?.();
      }}
      onCancel={(event) => {
        event.preventDefault();
        onClose?.();
      }}
    >
      <form
        className="column"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          onSubmit?.();
        }}
      >
        <h1 id={titleId}>{title}</h1>
        <div className="dialog-body scroll">{children}</div>
        {actions && <div className="dialog-actions row wrap">{actions}</div>}
      </form>
    </dialog>
  );
}
