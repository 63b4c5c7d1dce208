import { CircleAlert, X } from "lucide-react";
import { Button, IconButton } from "../controls/Button";
import { useCell } from "../state/store";
import { dismiss, toasts } from "../state/toasts";
import { t } from "./strings";

export function Toasts() {
  const shown = useCell(toasts);
  if (shown.length === 0) return null;
  return (
    // Shown afresh for each toast, it lies above whatever dialog is open.
    <div key={shown.length} className="toasts stack" popover="manual" ref={(layer) => layer?.showPopover()}>
      {shown.map((toast) => (
        <div key={toast.text} className="toast card row" role={toast.isError ? "alert" : "status"}>
          {toast.isError && <CircleAlert className="bad" />}
          <span className="grow verbatim scroll">{toast.text}</span>
          {toast.action && (
            <Button
              onClick={() => {
                dismiss(toast);
                toast.action?.run();
              }}
            >
              {toast.action.label}
            </Button>
          )}
          <IconButton icon={X} label={t.dismiss} onClick={() => dismiss(toast)} />
        </div>
      ))}
    </div>
  );
}
