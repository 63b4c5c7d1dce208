import { lazy } from "react";
import { ChipMenu } from "./Choices";
import { plans, usePlan } from "./plans";
import { t } from "./strings";

const COUNTS = [1, 2, 3, 4, 5, 6, 7, 8];

export const PlanPanel = lazy(() => import("./PlanPanel"));

export function AttemptsMenu({ draftKey }: { draftKey: string }) {
  const plan = usePlan(draftKey);
  const items = COUNTS.map((count) => ({
    label: t.attemptCount(count),
    detail: t.attemptsHelp[count - 1],
    checked: count === (plan?.count ?? 1),
    onSelect: () => plans.set(draftKey, count > 1 ? { models: {}, dollars: "", ...plan, count } : undefined),
  }));
  return <ChipMenu label={t.attemptCount(plan?.count ?? 1)} items={items} />;
}
