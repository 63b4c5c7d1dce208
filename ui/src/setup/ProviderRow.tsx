import { Ellipsis } from "lucide-react";
import { useState } from "react";
import { Button } from "../controls/Button";
import { Chip } from "../controls/Chip";
import { Dialog } from "../controls/Dialog";
import { Menu } from "../controls/Menu";
import { setupCommand } from "../engine/client";
import type { ProviderInfo, ProviderSettings } from "../protocol";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { describeKey, ProviderForm } from "./ProviderForm";
import { SavedNumber } from "./parts";
import { changeSettings } from "./state";
import { t } from "./strings";

const AS_PRESET: ProviderSettings = {
  wire: null,
  url: null,
  keychain: false,
  max_requests: null,
  models: [],
  disconnected: false,
};

export function ProviderRow({ provider, stored }: { provider: ProviderInfo; stored?: ProviderSettings }) {
  const [dialog, setDialog] = useState<"edit" | "disconnect">();
  const close = () => setDialog(undefined);
  const { id, label } = provider;

  const setCap = (max_requests: number | null) =>
    changeSettings(({ models: { providers } }) => {
      providers[id] = { ...(providers[id] ?? AS_PRESET), max_requests };
    });
  const items = [
    { label: t.edit, onSelect: () => setDialog("edit") },
    ...(stored ? [{ label: t.disconnect, danger: true, onSelect: () => setDialog("disconnect") }] : []),
  ];
  return (
    <div className="row setup-provider">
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
        onSave={setCap}
      />
      <Menu variant="quiet" aria-label={label} items={items}>
        <Ellipsis />
      </Menu>
      {dialog === "edit" && <ProviderForm provider={provider} onClose={close} />}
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
                {t.disconnect}
              </Button>
            </>
          }
        >
          <p className="dim">{t.disconnectHelp}</p>
        </Dialog>
      )}
    </div>
  );
}
