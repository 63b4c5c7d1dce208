import { useEffect, useState } from "react";
import { Button } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { shell } from "../engine/shell";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { LeftRunning } from "../workers/LeftRunning";
import { t } from "./strings";

/** Asks what to do when the window is closed while agents work. */
export function CloseDialog() {
  const [asked, setAsked] = useState(false);
  useEffect(() => {
    const listening = shell.onCloseRequested(() => setAsked(true));
    return () => void listening.then((stop) => stop());
  }, []);
  if (!asked) return null;

  function keepRunning() {
    setAsked(false);
    void attempt(shell.hideWindow());
  }

  return (
    <Dialog
      title={t.closeTitle}
      onClose={() => setAsked(false)}
      actions={
        <>
          <Button onClick={() => setAsked(false)}>{common.cancel}</Button>
          <Button onClick={() => attempt(shell.quit())}>{t.quit}</Button>
          <Button variant="primary" data-autofocus onClick={keepRunning}>
            {t.keepRunning}
          </Button>
        </>
      }
    >
      <p>{t.closeHelp}</p>
      <LeftRunning />
    </Dialog>
  );
}
