import { useState } from "react";
import { Button } from "../controls/Button";
import { Field, Input, Select } from "../controls/Field";
import { FormDialog } from "../controls/FormDialog";
import { Pending } from "../controls/Placeholder";
import { useBusy } from "../controls/useBusy";
import { reviewCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import { formatBytes } from "../text/format";
import { common } from "../text/strings";
import { t } from "./strings";

const AGES = (["30", "7", "0"] as const).map((value) => ({ value, label: t.ages[value] }));

export function StorageDialog({ project, onClose }: { project: string; onClose: () => void }) {
  const saved = useQuery(project, () => reviewCommand("SetupCommand", { project }));
  const [typed, setTyped] = useState<string>();
  const command = typed ?? saved.data;
  return (
    <FormDialog
      title={t.storageTitle}
      action={common.save}
      onSubmit={command === undefined ? undefined : () => reviewCommand("SaveSetupCommand", { project, command })}
      onClose={onClose}
    >
      <Field label={t.setupCommand} hint={t.setupHelp} error={saved.error}>
        <Input className="mono" value={command ?? ""} onChange={(event) => setTyped(event.target.value)} />
      </Field>
      <DiskUse />
    </FormDialog>
  );
}

function DiskUse() {
  const query = useQuery("disk", () => reviewCommand("DiskUse", {}));
  const [days, setDays] = useState<keyof typeof t.ages>("30");
  const { busy, error, run } = useBusy();
  const use = query.data;
  if (!use) return <Pending {...query} />;
  return (
    <div className="card padded stack">
      {(["snapshots", "copies", "outputs"] as const).map((kind) => (
        <div key={kind} className="row">
          <span className="grow">{t.uses[kind]}</span>
          <span className="meta">{formatBytes(use[kind])}</span>
        </div>
      ))}
      <div className="row">
        <Select aria-label={t.pruneAge} value={days} options={AGES} onChange={setDays} />
        <Button disabled={busy} onClick={() => run(() => reviewCommand("Prune", { days: +days }).then(query.reload))}>
          {t.prune}
        </Button>
      </div>
      <p className={error ? "bad" : "review-remark"}>{error ?? t.pruneHelp}</p>
    </div>
  );
}
