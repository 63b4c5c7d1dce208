import { useEffect, useRef, useState } from "react";
import { Button } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { Checkbox, Field, Input, Select } from "../controls/Field";
import { StatusSymbol } from "../controls/StatusSymbol";
import { messageOf, setupCommand } from "../engine/client";
import type { KeySource, ModelCheck, ProviderInfo, Wire } from "../protocol";
import { project } from "../state/project";
import { notify } from "../state/toasts";
import { formatCount } from "../text/format";
import { common } from "../text/strings";
import { ModelPicker } from "./ModelPicker";
import { useProviders } from "./state";
import { t } from "./strings";

const WIRES = (Object.keys(t.wires) as Wire[]).map((value) => ({ value, label: t.wires[value] }));

export function describeKey(key: KeySource): string {
  if (key.type === "variable") return t.keyIn(key.name);
  return key.type === "account" ? key.email : t.keySources[key.type];
}

function keyPlaceholder({ key, kind, url }: ProviderInfo, typedUrl: string): string {
  if (key.type === "variable") return t.usesVariable(key.name);
  if (key.type === "keychain" && typedUrl === url) return t.usesKeychain;
  if (key.type !== "none" && key.type !== "keychain") return t.usesInstead(describeKey(key));
  return kind === "hosted" ? "" : t.keyOptional;
}

function Warnings({ check, provider }: { check: ModelCheck; provider: string }) {
  const small = t.smallContext(formatCount(check.context_window ?? 0));
  const warnings = [
    ...(check.calls_tools ? [] : [t.noToolCall]),
    ...(check.context_is_small ? [provider === "ollama" ? `${small} ${t.ollamaContext}` : small] : []),
  ];
  return warnings.map((warning) => (
    <p key={warning} className="providers-warning ask" role="alert">
      <StatusSymbol kind="warning" />
      {warning}
    </p>
  ));
}

interface ProviderFormProps {
  /** With an empty id for a new provider of the user's own. */
  provider: ProviderInfo;
  onBack?: () => void;
  onClose: () => void;
}

export function ProviderForm({ provider, onBack, onClose }: ProviderFormProps) {
  const isNew = provider.id === "";
  const { data: known = [] } = useProviders();
  const [form, setForm] = useState({
    id: provider.id,
    // A cloud's usual URL follows from its fields.
    url: provider.kind === "cloud" && provider.is_official ? "" : provider.url,
    fields: Object.fromEntries(provider.fields.filter((it) => !it.variable).map(({ name, value }) => [name, value])),
    wire: provider.wire,
    key: "",
    model: provider.suggested_model ?? "",
  });
  const [isFirst] = useState(!project.get()?.model);
  const [makeDefault, setMakeDefault] = useState(isFirst || (provider.kind === "plan" && onBack !== undefined));
  const [trial, setTrial] = useState<{ busy?: boolean; check?: ModelCheck; error?: string }>({});
  // A trial counts only for the form that started it, and only while the dialog is open.
  const latest = useRef<object>(undefined);
  useEffect(
    () => () => {
      latest.current = undefined;
    },
    [],
  );

  const draft = { id: form.id.trim(), url: form.url, wire: form.wire, key: form.key || null, fields: form.fields };
  const isTaken = isNew && !trial.busy && known.some(({ id }) => id === draft.id);

  function change(fields: Partial<typeof form>) {
    latest.current = undefined;
    setForm({ ...form, ...fields });
    setTrial({});
  }

  async function connect() {
    if (trial.busy || isTaken) return;
    const started = {};
    latest.current = started;
    setTrial({ busy: true });
    try {
      const subject = { provider: draft, model: form.model };
      const check = trial.check ?? (await setupCommand("CheckModel", subject));
      if (latest.current !== started) return;
      if (!trial.check && (!check.calls_tools || check.context_is_small)) return setTrial({ check });
      const { context_window } = check;
      await setupCommand("Connect", { ...subject, context_window, make_default: makeDefault });
      notify({ text: t.connected(`${draft.id}/${form.model}`, context_window ? formatCount(context_window) : null) });
      onClose();
    } catch (failure) {
      if (latest.current === started) setTrial({ error: messageOf(failure) });
    }
  }

  const actions = (
    <>
      {trial.busy && (
        <span className="providers-trial row grow dim" role="status">
          <StatusSymbol kind="running" />
          {t.checking}
        </span>
      )}
      <Button onClick={onBack ?? onClose}>{onBack ? t.back : common.cancel}</Button>
      <Button variant="primary" type="submit" aria-disabled={trial.busy}>
        {trial.check ? t.connectAnyway : t.connect}
      </Button>
    </>
  );
  const isCloud = provider.kind === "cloud";
  const fields = provider.fields.length > 0 && (
    <div className="providers-fields">
      {provider.fields.map(({ name, value, variable }) => (
        <Field key={name} label={t.fields[name]?.[0] ?? name} hint={variable && t.setBy(variable)}>
          <Input
            disabled={variable !== null}
            placeholder={t.fields[name]?.[1]}
            value={form.fields[name] ?? value}
            onChange={({ target }) => change({ fields: { ...form.fields, [name]: target.value } })}
          />
        </Field>
      ))}
    </div>
  );
  const needsKey = provider.kind === "hosted" && !provider.connected;
  return (
    <Dialog
      title={isNew ? t.custom : t.connectTo(provider.label)}
      onClose={onClose}
      onSubmit={connect}
      actions={actions}
    >
      {isNew && (
        <Field label={t.name} hint={t.nameHelp} error={isTaken ? t.nameTaken : undefined}>
          <Input required value={form.id} onChange={({ target }) => change({ id: target.value })} />
        </Field>
      )}
      {isCloud && fields}
      {provider.kind !== "plan" && (
        <Field label={t.url} hint={provider.url_variable && t.setBy(provider.url_variable)}>
          <Input
            required={!isCloud}
            disabled={provider.url_variable !== null}
            placeholder={isCloud ? t.usualUrl : ""}
            value={form.url}
            onChange={({ target }) => change({ url: target.value })}
          />
        </Field>
      )}
      {(provider.kind === "custom" || provider.kind === "local") && (
        <Field label={t.wire}>
          <Select value={form.wire} options={WIRES} onChange={(wire) => change({ wire })} />
        </Field>
      )}
      {provider.kind !== "plan" && (
        <Field label={t.key} hint={t.keyHelp}>
          <Input
            type="password"
            autoComplete="off"
            data-autofocus={needsKey || undefined}
            placeholder={keyPlaceholder(provider, form.url)}
            value={form.key}
            onChange={({ target }) => change({ key: target.value })}
          />
        </Field>
      )}
      {!isCloud && fields}
      <ModelPicker
        provider={draft}
        listAtOnce={provider.connected || provider.kind === "local"}
        value={form.model}
        onChange={(model) => change({ model })}
      />
      {!isFirst && (
        <Checkbox checked={makeDefault} onChange={setMakeDefault}>
          {t.makeDefault}
        </Checkbox>
      )}
      {(trial.check || trial.error) && (
        <div className="stack" ref={reveal}>
          {trial.check && <Warnings check={trial.check} provider={provider.id} />}
          {trial.error && (
            <p className="bad verbatim" role="alert">
              {trial.error}
            </p>
          )}
        </div>
      )}
    </Dialog>
  );
}

function reveal(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}
