import { useEffect } from "react";
import { Chip } from "../controls/Chip";
import { CodeBlock } from "../controls/Code";
import { PickList } from "../controls/PickList";
import { PendingScreen } from "../controls/Placeholder";
import type { Workflow } from "../protocol";
import { useProject } from "../state/project";
import { showScreen } from "../state/route";
import { relativePath } from "../text/format";
import { RunForm } from "./RunForm";
import { rereadWorkflows, useWorkflows } from "./state";
import { t } from "./strings";
import "./workflows.css";

function Detail({ workflow }: { workflow: Workflow }) {
  const { path } = useProject();
  return (
    <div className="column grow">
      <header className="bar">
        <h1 className="truncate">{workflow.name}</h1>
        <span className="meta grow truncate">{workflow.path && relativePath(workflow.path, path)}</span>
      </header>
      <div className="grow scroll">
        <div className="workflows-detail stack">
          {workflow.description && <p>{workflow.description}</p>}
          {workflow.awaits_trust && <p className="ask">{t.untrusted}</p>}
          {workflow.problem ? <p className="bad verbatim">{workflow.problem}</p> : <RunForm workflow={workflow} />}
          <h2 className="caption">{t.script}</h2>
          <div className="workflows-script">
            <CodeBlock code={workflow.source} language="js" />
          </div>
        </div>
      </div>
    </div>
  );
}

export default function WorkflowsScreen({ item }: { item?: string }) {
  // Before the query below subscribes, so that only the count in the sidebar is read again.
  useEffect(rereadWorkflows, []);
  const query = useWorkflows();
  const shown = query.data?.find(({ name }) => name === item) ?? query.data?.[0];
  if (!query.data || !shown) return <PendingScreen title={t.workflows} {...query} />;
  return (
    <>
      <div className="workflows-pane column">
        <header className="bar">
          <h1 title={t.note}>{t.workflows}</h1>
        </header>
        <PickList
          className="workflows-list grow"
          label={t.workflows}
          items={query.data.map((workflow) => ({ key: workflow.name, workflow }))}
          itemHeight={54}
          selected={shown.name}
          onSelect={({ key }) => showScreen("workflows", key)}
        >
          {({ workflow }) => (
            <div className="item grow">
              <div className="row">
                <b className="grow truncate">{workflow.name}</b>
                {workflow.problem && <Chip tone="bad">{t.cannotRun}</Chip>}
                <span className="meta">{t.scopes[workflow.scope]}</span>
              </div>
              <div className="dim truncate">{workflow.problem ?? workflow.description}</div>
            </div>
          )}
        </PickList>
      </div>
      <Detail key={shown.name} workflow={shown} />
    </>
  );
}
