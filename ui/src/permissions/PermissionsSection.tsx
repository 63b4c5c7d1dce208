import { Pending } from "../controls/Placeholder";
import { StatusSymbol } from "../controls/StatusSymbol";
import { setupCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { RuleInfo } from "../protocol";
import { reviewCommand } from "../review/command";
import { Group } from "../setup/parts";
import { useSetupQuery } from "../setup/state";
import { useProject } from "../state/project";
import { worded } from "../text/engine";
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
  const { problem } = data;
  return (
    <Group title={t.sandbox}>
      <div className="row">
        <StatusSymbol kind={problem === null ? "done" : "warning"} />
        <span className="grow column">
          {problem === null ? t.sandboxWorks : t.sandboxFails}
          <span className="field-hint verbatim">{problem === null ? t.sandboxMeans : worded(problem)}</span>
        </span>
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
