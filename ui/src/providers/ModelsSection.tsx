import { useState } from "react";
import { Button } from "../controls/Button";
import { Select } from "../controls/Field";
import { Pending } from "../controls/Placeholder";
import { Group, SavedInput, Setting } from "../controls/Setting";
import { setupCommand } from "../engine/client";
import type { Settings } from "../protocol";
import { useProject } from "../state/project";
import { changeSettings, useSetupQuery } from "../state/settings";
import ConnectDialog from "./ConnectDialog";
import { ProviderRow } from "./ProviderRow";
import { changeProvider, useProviders } from "./state";
import { t } from "./strings";

export function ModelsSection({ settings: { models } }: { settings: Settings }) {
  const [connecting, setConnecting] = useState(false);
  const { model: inUse } = useProject();
  const providers = useProviders();
  const { data: choices = [] } = useSetupQuery("choices", () => setupCommand("ModelChoices", {}));
  if (!providers.data) return <Pending {...providers} />;

  const listed = providers.data.filter(
    ({ id, connected }) => connected || models.providers[id]?.disconnected === false,
  );
  const options = (chosen: string | null, none: string) => {
    const names = new Set([...choices.map(({ model }) => model), ...(chosen ? [chosen] : [])]);
    return [{ value: "", label: none }, ...Array.from(names, (value) => ({ value, label: value }))];
  };
  const select = (chosen: string | null, automatic: string | null, save: (draft: Settings, model: string) => void) => (
    <Select
      value={chosen ?? ""}
      options={options(chosen, !chosen && automatic ? t.automaticIs(automatic) : t.automatic)}
      onChange={(model) => changeSettings((it) => save(it, model))}
    />
  );
  const plan = listed.find(({ kind, connected }) => kind === "plan" && connected);
  const overridden = models.default_model?.includes("/") && inUse && inUse !== models.default_model;
  return (
    <>
      <Group
        title={t.providers}
        action={
          <Button variant={listed.length > 0 ? "normal" : "primary"} onClick={() => setConnecting(true)}>
            {t.connectAnother}
          </Button>
        }
      >
        {listed.map((provider) => (
          <ProviderRow key={provider.id} provider={provider} stored={models.providers[provider.id]} />
        ))}
        {plan && (
          <Setting label={t.planInBackground} hint={t.planInBackgroundHelp}>
            <input
              type="checkbox"
              checked={models.providers[plan.id]?.background ?? false}
              onChange={({ target }) => changeProvider(plan.id, { background: target.checked })}
            />
          </Setting>
        )}
        {listed.length === 0 && <p className="dim">{`${t.noProviders} ${t.subscriptions}`}</p>}
      </Group>
      {choices.length > 0 && (
        <Group title={t.whichModel}>
          <Setting label={t.defaultModel} hint={overridden ? t.defaultOverridden(inUse) : undefined}>
            {select(models.default_model, inUse, (draft, model) => {
              draft.models.default_model = model || null;
            })}
          </Setting>
          {Object.entries(t.tiers).map(([tier, hint]) => (
            <Setting key={tier} label={tier} hint={hint}>
              {select(
                models.tiers[tier] ?? null,
                choices.find(({ tiers }) => tiers.includes(tier))?.model ?? null,
                (draft, model) => {
                  if (model) draft.models.tiers[tier] = model;
                  else delete draft.models.tiers[tier];
                },
              )}
            </Setting>
          ))}
        </Group>
      )}
      {choices.length > 1 && (
        <Group title={t.fallbacks}>
          <p className="field-hint">{t.fallbacksHelp}</p>
          {listed.map(({ id, label }) => {
            const chosen = models.providers[id]?.fallback ?? null;
            return (
              <Setting key={id} label={t.fallbackOf(label)}>
                <Select
                  value={chosen ?? ""}
                  options={options(chosen, t.noFallback)}
                  onChange={(model) => changeProvider(id, { fallback: model || null })}
                />
              </Setting>
            );
          })}
        </Group>
      )}
      <Group title={t.network}>
        <Setting label={t.proxy} hint={t.proxyHelp}>
          <SavedInput
            placeholder={t.proxyExample}
            value={models.proxy ?? ""}
            onSave={(proxy) => changeSettings((draft) => Object.assign(draft.models, { proxy: proxy || null }))}
          />
        </Setting>
      </Group>
      {connecting && <ConnectDialog onClose={() => setConnecting(false)} />}
    </>
  );
}
