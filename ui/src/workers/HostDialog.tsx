import { useState } from "react";
import { Button } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { Checkbox, Field, Input } from "../controls/Field";
import { workersCommand } from "../engine/client";
import type { Host } from "../protocol";
import { changeSettings } from "../state/settings";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { t } from "./strings";

const BLANK: Host = { address: "", program: null, certificate: null, forward_keys: false };

interface Props {
  /** Undefined for a new host. */
  edited?: [name: string, host: Host];
  taken: string[];
  onClose: (saved?: string) => void;
}

export function HostDialog({ edited, taken, onClose }: Props) {
  const [name, setName] = useState(edited?.[0] ?? "");
  const [host, setHost] = useState(edited?.[1] ?? BLANK);
  const [token, setToken] = useState("");
  const change = (fields: Partial<Host>) => setHost({ ...host, ...fields });
  const address = host.address.trim();
  const isDirect = /^(tcp|tls):\/\//.test(address);
  const isTaken = !edited && taken.some((other) => other.toLowerCase() === name.toLowerCase());

  async function save() {
    if (isDirect && token && !(await attempt(workersCommand("SaveToken", { address, token })))) return;
    const saved = await changeSettings(({ workers }) => {
      workers.hosts[name] = { ...host, address };
    });
    if (saved) onClose(name);
  }

  return (
    <Dialog
      title={edited ? t.editHost(name) : t.addHost}
      onClose={() => onClose()}
      onSubmit={save}
      actions={
        <>
          <Button onClick={() => onClose()}>{common.cancel}</Button>
          <Button variant="primary" type="submit" disabled={isTaken}>
            {t.save}
          </Button>
        </>
      }
    >
      {!edited && (
        <Field label={t.name} hint={t.nameHint} error={isTaken ? t.nameTaken : undefined}>
          <Input required data-autofocus value={name} onChange={({ target }) => setName(target.value.trim())} />
        </Field>
      )}
      <Field label={t.address} hint={t.addressHint}>
        <Input required value={host.address} onChange={({ target }) => change({ address: target.value })} />
      </Field>
      {isDirect ? (
        <Field label={t.token} hint={t.tokenHint}>
          <Input type="password" value={token} onChange={({ target }) => setToken(target.value)} />
        </Field>
      ) : (
        <Field label={t.program} hint={t.programHint}>
          <Input value={host.program ?? ""} onChange={({ target }) => change({ program: target.value || null })} />
        </Field>
      )}
      {address.startsWith("tls://") && (
        <Field label={t.certificate} hint={t.certificateHint}>
          <Input
            value={host.certificate ?? ""}
            onChange={({ target }) => change({ certificate: target.value || null })}
          />
        </Field>
      )}
      <Checkbox checked={host.forward_keys} onChange={(forward_keys) => change({ forward_keys })}>
        {t.forwardKeys}
      </Checkbox>
      <Checkbox checked={host.without_my_hooks ?? false} onChange={(without_my_hooks) => change({ without_my_hooks })}>
        {t.withoutMyHooks}
      </Checkbox>
    </Dialog>
  );
}
