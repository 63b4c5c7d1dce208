import { useState } from "react";
import { Button } from "../controls/Button";
import { Chip } from "../controls/Chip";
import { CopyButton } from "../controls/CopyButton";
import { Select } from "../controls/Field";
import { Group, Setting } from "../controls/Setting";
import { messageOf, workersCommand } from "../engine/client";
import type { Host, HostProblem, Settings } from "../protocol";
import { changeSettings } from "../state/settings";
import { attempt } from "../state/toasts";
import { HostDialog } from "./HostDialog";
import { t } from "./strings";

type Finding = "testing" | "ready" | HostProblem;

export function WorkersSection({ settings: { workers } }: { settings: Settings }) {
  const [dialog, setDialog] = useState<{ edited?: [string, Host] }>();
  const [findings, setFindings] = useState(new Map<string, Finding>());
  const hosts = Object.entries(workers.hosts) as [string, Host][];
  const builtIn = Object.entries(t.choices).map(([value, label]) => ({ value, label }));
  const options = [...builtIn, ...hosts.map(([name]) => ({ value: name, label: name }))];

  async function test(name: string) {
    const note = (finding: Finding) => setFindings((earlier) => new Map(earlier).set(name, finding));
    note("testing");
    const failed = (error: unknown) => ({ cause: messageOf(error), fix: null });
    note((await workersCommand("TestHost", { name }).catch(failed)) ?? "ready");
  }

  async function remove(name: string, { address }: Host) {
    const removed = await changeSettings((draft) => {
      delete draft.workers.hosts[name];
      if (draft.workers.backend === name) draft.workers.backend = "in-process";
    });
    const isShared = hosts.some(([other, host]) => other !== name && host.address === address);
    if (removed && !isShared) await attempt(workersCommand("SaveToken", { address, token: "" }));
  }

  return (
    <>
      <Group title={t.agents}>
        <Setting label={t.backend} hint={t.backendHint}>
          <Select
            value={workers.backend}
            options={options}
            onChange={(backend) => changeSettings((draft) => Object.assign(draft.workers, { backend }))}
          />
        </Setting>
      </Group>
      <Group title={t.hosts} action={<Button onClick={() => setDialog({})}>{t.addHost}</Button>}>
        {hosts.length === 0 && <p className="dim">{t.noHosts}</p>}
        {hosts.map(([name, host]) => {
          const finding = findings.get(name);
          return (
            <section key={name} className="stack" aria-label={name}>
              <div className="row">
                <b>{name}</b>
                <span className="mono dim truncate">{host.address}</span>
                <Chip>{host.forward_keys ? t.forwardedKeys : t.ownKeys}</Chip>
                <span className="grow" role="status">
                  {finding === "ready" && <Chip tone="good">{t.ready}</Chip>}
                </span>
                <Button disabled={finding === "testing"} onClick={() => test(name)}>
                  {finding === "testing" ? t.testing : t.test}
                </Button>
                <Button onClick={() => setDialog({ edited: [name, host] })}>{t.edit}</Button>
                <Button onClick={() => remove(name, host)}>{t.remove}</Button>
              </div>
              {typeof finding === "object" && <Problem {...finding} />}
            </section>
          );
        })}
      </Group>
      {dialog && (
        <HostDialog
          edited={dialog.edited}
          taken={options.map(({ value }) => value)}
          onClose={(saved) => {
            setDialog(undefined);
            if (saved) void test(saved);
          }}
        />
      )}
    </>
  );
}

function Problem({ cause, fix }: HostProblem) {
  return (
    <div className="stack" role="alert">
      <p className="bad verbatim">{cause}</p>
      {fix && (
        <div className="row">
          <code className="mono verbatim grow">{fix}</code>
          <CopyButton text={fix} />
        </div>
      )}
    </div>
  );
}
