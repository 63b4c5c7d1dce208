import { CodeBlock } from "../controls/Code";
import { Pending } from "../controls/Placeholder";
import { Group } from "../controls/Setting";
import { StatusSymbol } from "../controls/StatusSymbol";
import { reviewCommand, setupCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { RuleInfo } from "../protocol";
import { useProject } from "../state/project";
import { useSetupQuery } from "../state/settings";
import { RuleRow } from "./RuleRow";
import { t } from "./strings";
import { TrustGroup } from "./TrustGroup";
import "./permissions.css";

const isHost = ({ subject }: RuleInfo) => subject === "host" || subject === "registries";

export function PermissionsSection() {
  const { path: project } = useProject();
  const query = useSetupQuery("rules", () => setupCommand("Rules", { project }));
  const rules = query.data;
  if (!rules) return <Pending {...query} />;
  return (
    <>
      <SandboxGroup />
      <RuleGroup title={t.rules} none={t.noRules} rules={rules.filter((rule) => !isHost(rule))} />
      <RuleGroup title={t.hosts} none={t.noHosts} rules={rules.filter(isHost)} />
      <TrustGroup />
    </>
  );
}

function SandboxGroup() {
  const { data } = useQuery("sandbox", async () => ({ problem: await reviewCommand("SandboxProblem", {}) }));
  if (!data) return null;
  // The lines after the first are a file to save.
  const [cause, ...file] = data.problem?.split("\n") ?? [];
  return (
    <Group title={t.sandbox}>
      <div className="stack">
        <p className="row">
          <StatusSymbol kind={cause ? "warning" : "done"} />
          {cause ? t.sandboxFails : t.sandboxWorks}
        </p>
        <p className="field-hint verbatim">{cause ? t.sandboxCause(cause) : t.sandboxMeans}</p>
        {file.length > 0 && <CodeBlock code={file.join("\n")} />}
      </div>
    </Group>
  );
}

function RuleGroup({ title, none, rules }: { title: string; none: string; rules: RuleInfo[] }) {
  return (
    <Group title={title}>
      {rules.length === 0 && <p className="dim">{none}</p>}
      {rules.map((rule) => (
        <RuleRow key={JSON.stringify([rule.effect, rule.file, rule.text])} rule={rule} />
      ))}
    </Group>
  );
}
