import { useState } from "react";
import { Button } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { Pending } from "../controls/Placeholder";
import { setupCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { ProviderInfo, ProviderKind } from "../protocol";
import { TourOffer } from "../tour/TourOffer";
import { describeKey, ProviderForm } from "./ProviderForm";
import { SignInDialog } from "./SignInDialog";
import { useProviders } from "./state";
import { t } from "./strings";
import "./providers.css";

const NEW_PROVIDER: ProviderInfo = {
  id: "",
  label: t.custom,
  kind: "custom",
  wire: "chat",
  url: "",
  url_variable: null,
  is_official: false,
  fields: [],
  key: { type: "none" },
  connected: false,
  suggested_model: null,
};

interface ConnectDialogProps {
  /** Whether a provider has been chosen. */
  onConnecting?: (isConnecting: boolean) => void;
  onClose: () => void;
}

export default function ConnectDialog({ onConnecting, onClose }: ConnectDialogProps) {
  const [chosen, setChosen] = useState<ProviderInfo>();
  const providers = useProviders();
  const local = useQuery("local", () => setupCommand("FindLocalServers", {}));
  const choose = (provider?: ProviderInfo) => {
    setChosen(provider);
    onConnecting?.(provider !== undefined);
  };
  const back = () => choose();
  if (chosen?.kind === "plan" && !chosen.connected) {
    return <SignInDialog onDone={() => setChosen({ ...chosen, connected: true })} onClose={back} />;
  }
  if (chosen) return <ProviderForm provider={chosen} onBack={back} onClose={onClose} />;
  // Opening with the tiles in place puts the focus on the first of them.
  if (!providers.data && !providers.error) return null;

  const tile = (provider: ProviderInfo, status: string, isReady: boolean) => (
    <button key={provider.id} type="button" className="providers-tile card column" onClick={() => choose(provider)}>
      <b className="truncate">{provider.label}</b>
      <span className={`meta truncate ${isReady ? "good" : ""}`}>{status}</span>
    </button>
  );
  const localTile = (provider: ProviderInfo) => {
    const server = local.data?.find((server) => server.provider === provider.id);
    const absent = local.data || local.error ? t.notRunning : t.looking;
    return tile(provider, server ? t.running(server.models.length) : absent, server !== undefined);
  };
  const remoteTiles = (kind: ProviderKind, needs: string) =>
    providers.data
      ?.filter((provider) => provider.kind === kind)
      .map((provider) => tile(provider, provider.connected ? describeKey(provider.key) : needs, provider.connected));
  return (
    <Dialog wide title={t.connectTitle} onClose={onClose} actions={<Button onClick={onClose}>{t.later}</Button>}>
      <p className="dim">{t.subscriptions}</p>
      {providers.data ? (
        <>
          <h2 className="caption">{t.withAccount}</h2>
          <div className="providers-tiles">
            {remoteTiles("plan", t.continueWithChatGpt)}
            {remoteTiles("cloud", t.needsAccount)}
          </div>
          <h2 className="caption">{t.withKey}</h2>
          <div className="providers-tiles">
            {remoteTiles("hosted", t.needsKey)}
            {remoteTiles("custom", t.needsKey)}
            {tile(NEW_PROVIDER, t.customHelp, false)}
          </div>
          <div className="row">
            <h2 className="caption grow">{t.onThisMachine}</h2>
            <Button variant="quiet" onClick={local.reload}>
              {t.lookAgain}
            </Button>
          </div>
          <div className="providers-tiles">{providers.data.filter(({ kind }) => kind === "local").map(localTile)}</div>
          <TourOffer />
        </>
      ) : (
        <Pending {...providers} />
      )}
    </Dialog>
  );
}
