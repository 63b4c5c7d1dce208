import type { SessionTabProps } from "../registry/feature";
import { attemptOf, useRun } from "../state/runs";
import { Comparison } from "./Comparison";
import { groupNear } from "./groups";

export default function AttemptsTab({ session, run }: SessionTabProps) {
  const group = useRun(groupNear(run)?.id);
  if (!group) return null;
  const isNamed = group === run || group.description === session.title;
  return (
    <Comparison
      key={group.id}
      group={group}
      first={attemptOf(run) ? run.id : undefined}
      title={isNamed ? undefined : group.description}
    />
  );
}
