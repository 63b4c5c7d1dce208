import { useState } from "react";
import { CodeBlock } from "../controls/Code";
import { Field, Input, Select } from "../controls/Field";
import { FormDialog } from "../controls/FormDialog";
import { Pending } from "../controls/Placeholder";
import { workflowsCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { SessionSummary } from "../protocol";
import { showScreen } from "../state/route";
import { notify } from "../state/toasts";
import { common } from "../text/strings";
import { rereadWorkflows } from "./state";
import { t } from "./strings";
import "./workflows.css";

const SCOPES = (["project", "user"] as const).map((value) => ({ value, label: t.saveScopes[value] }));

export default function SaveDialog({ session, onClose }: { session: SessionSummary; onClose: () => void }) {
  const [name, setName] = useState("my-workflow");
  const [scope, setScope] = useState<keyof typeof t.saveScopes>("project");
  const draft = useQuery(name, () => workflowsCommand("Draft", { session: session.id, name }));

  async function save(source: string) {
    const path = await workflowsCommand("Save", { project: session.project, name, source, for_user: scope === "user" });
    rereadWorkflows();
    notify({ text: t.saved(path), action: { label: t.show, run: () => showScreen("workflows", name) } });
  }

  const source = draft.data;
  return (
    <FormDialog
      wide
      title={t.saveAs}
      action={common.save}
      onClose={onClose}
      onSubmit={source === undefined ? undefined : () => save(source)}
    >
      <div className="workflows-naming">
        <Field label={t.name}>
          <Input
            value={name}
            onChange={({ target }) => setName(target.value)}
            onFocus={({ target }) => target.select()}
          />
        </Field>
        <Field label={t.saveFor}>
          <Select value={scope} options={SCOPES} onChange={setScope} />
        </Field>
      </div>
      <section className="workflows-draft workflows-script column scroll" aria-label={t.script}>
        {source === undefined ? <Pending error={draft.error} /> : <CodeBlock code={source} language="js" />}
      </section>
    </FormDialog>
  );
}
