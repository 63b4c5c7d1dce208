import { Ellipsis } from "lucide-react";
import { useState } from "react";
import { Button } from "../controls/Button";
import { Chip } from "../controls/Chip";
import { Dialog } from "../controls/Dialog";
import { Menu } from "../controls/Menu";
import { SavedNumber } from "../controls/Setting";
import { setupCommand } from "../engine/client";
import type { ProviderInfo, ProviderSettings } from "../protocol";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { describeKey, ProviderForm } from "./ProviderForm";
import { SignInDialog, showPlanUsage } from "./SignInDialog";
import { changeProvider } from "./state";
import { t } from "./strings";

export function ProviderRow({ provider, stored }: { provider: ProviderInfo; stored?: ProviderSettings }) {
  const [dialog, setDialog] = useState<"edit" | "sign-in" | "disconnect">();
  const close = () => setDialog(undefined);
  const { id, label } = provider;

  const isPlan = provider.kind === "plan";
  const remove = isPlan ? t.signOut : t.disconnect;
  const items = [
    { label: t.edit, onSelect: () => setDialog("edit") },
    ...(isPlan
      ? [
          { label: t.manageUsage, onSelect: showPlanUsage },
          { label: t.signInAgain, onSelect: () => setDialog("sign-in") },
        ]
      : []),
    ...(stored ? [{ label: remove, danger: true, onSelect: () => setDialog("disconnect") }] : []),
  ];
  return (
    <div className="row providers-row">
      <span className="grow column">
        <span className="row">
          <b>{label}</b>
          <Chip tone={provider.connected ? undefined : "ask"}>{describeKey(provider.key)}</Chip>
        </span>
        <span className="meta truncate">{provider.url}</span>
      </span>
      <span className="meta">{t.requestCap}</span>
      <SavedNumber
        aria-label={t.requestCapOf(label)}
        min={1}
        placeholder={t.noLimit}
        value={stored?.max_requests ?? null}
        onSave={(max_requests) => changeProvider(id, { max_requests })}
      />
      <Menu variant="quiet" aria-label={label} items={items}>
        <Ellipsis />
      </Menu>
      {dialog === "edit" && <ProviderForm provider={provider} onClose={close} />}
      {dialog === "sign-in" && <SignInDialog onDone={close} onClose={close} />}
      {dialog === "disconnect" && (
        <Dialog
          title={t.disconnectTitle(label)}
          onClose={close}
          onSubmit={() => {
            close();
            void attempt(setupCommand("Disconnect", { provider: id }));
          }}
          actions={
            <>
              <Button onClick={close}>{common.cancel}</Button>
              <Button variant="danger" type="submit">
                {remove}
              </Button>
            </>
          }
        >
          <p className="dim">{isPlan ? t.signOutHelp : t.disconnectHelp}</p>
        </Dialog>
      )}
    </div>
  );
}
