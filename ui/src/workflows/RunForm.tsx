import { useState } from "react";
import { ModelMenus, ModeMenu } from "../composer/Choices";
import { Button } from "../controls/Button";
import { Checkbox, Field, TextArea } from "../controls/Field";
import { useBusy } from "../controls/useBusy";
import { messageOf, workflowsCommand } from "../engine/client";
import type { JsonValue, ProjectInfo, Workflow } from "../protocol";
import { useProject } from "../state/project";
import { showSession } from "../state/sessions";
import { t } from "./strings";

function parsed(json: string): JsonValue {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw new Error(t.notJson(messageOf(error)));
  }
}

export function RunForm({ workflow }: { workflow: Workflow }) {
  const project = useProject();
  const [texts, setTexts] = useState<Record<string, string>>({});
  /** Set while the arguments are edited as JSON. */
  const [json, setJson] = useState<string>();
  const [chosen, setChosen] = useState<Partial<Pick<ProjectInfo, "model" | "effort" | "mode">>>({});
  const { model, effort, mode } = { ...project, ...chosen };
  const { busy, error, run, clearError } = useBusy();
  const filled = Object.fromEntries(Object.entries(texts).filter(([, text]) => text.trim()));

  async function start() {
    const args = json === undefined ? filled : parsed(json);
    const options = { model: model ?? undefined, effort: effort ?? undefined, mode };
    const started = await workflowsCommand("Start", { project: project.path, name: workflow.name, args, options });
    await showSession(started.session, started.id);
  }

  return (
    <form
      className="card padded stack"
      onChange={clearError}
      onSubmit={(event) => {
        event.preventDefault();
        void run(start);
      }}
    >
      {json === undefined ? (
        workflow.arguments.map(({ name, description }) => (
          <Field key={name} label={name}>
            <TextArea
              rows={3}
              placeholder={description}
              value={texts[name] ?? ""}
              onChange={({ target }) => setTexts({ ...texts, [name]: target.value })}
            />
          </Field>
        ))
      ) : (
        <Field label={t.arguments}>
          <TextArea
            className="mono"
            rows={5}
            spellCheck={false}
            value={json}
            onChange={({ target }) => setJson(target.value)}
          />
        </Field>
      )}
      <Checkbox
        checked={json !== undefined}
        onChange={(on) => setJson(on ? JSON.stringify(filled, null, 2) : undefined)}
      >
        {t.asJson}
      </Checkbox>
      {error && (
        <p className="bad verbatim" role="alert">
          {error}
        </p>
      )}
      <div className="row wrap">
        <ModelMenus
          model={model}
          effort={effort}
          onChange={(model, effort) => setChosen({ ...chosen, model, effort })}
        />
        <ModeMenu mode={mode} onChange={(mode) => setChosen({ ...chosen, mode })} />
        <span className="grow" />
        <Button type="submit" variant="primary" disabled={busy}>
          {t.run}
        </Button>
      </div>
    </form>
  );
}
