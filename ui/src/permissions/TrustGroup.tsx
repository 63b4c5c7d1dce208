import { Button } from "../controls/Button";
import { Chip } from "../controls/Chip";
import { Group } from "../controls/Setting";
import { setupCommand } from "../engine/client";
import { t as projectWords } from "../projects/strings";
import type { Grant } from "../protocol";
import { reviewingTrust, useProject } from "../state/project";
import { attempt } from "../state/toasts";
import { Row } from "./Row";
import { t } from "./strings";

const keyOf = ({ kind, file, text }: Grant) => JSON.stringify([kind, file, text]);

export function TrustGroup() {
  const { path: project, name, trusted, grants, waiting } = useProject();
  const off = new Set(waiting.map(keyOf));
  const distinct = new Map(grants.map((grant) => [keyOf(grant), grant]));
  const action = trusted ? (
    <Button onClick={() => attempt(setupCommand("Trust", { project, trusted: false, grants }))}>
      {projectWords.withdrawTrust}
    </Button>
  ) : (
    <Button onClick={() => reviewingTrust.set(true)}>{t.trustFolder}</Button>
  );
  return (
    <Group title={t.trust} action={action}>
      <p className="dim">{trusted ? t.trusted(name) : grants.length > 0 ? t.untrusted(name) : t.asksNothing(name)}</p>
      {[...distinct].map(([key, grant]) => {
        const isOff = off.has(key);
        const chip = <Chip tone={isOff ? "ask" : "good"}>{isOff ? t.off : t.inForce}</Chip>;
        const decide = () => attempt(setupCommand("DecideGrants", { project, accepted: isOff, grants: [grant] }));
        return (
          <Row key={key} chip={chip} text={grant.text} meaning={projectWords.grantKinds[grant.kind]} file={grant.file}>
            <Button onClick={decide}>{isOff ? t.trustGrant : t.turnOff}</Button>
          </Row>
        );
      })}
    </Group>
  );
}
