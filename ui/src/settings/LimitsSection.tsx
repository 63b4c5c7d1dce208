import { Group, SavedNumber, Setting } from "../controls/Setting";
import type { Budget, Settings } from "../protocol";
import { changeSettings } from "../state/settings";
import { t } from "./strings";

const COUNTS = Object.keys(t.limits) as (keyof typeof t.limits)[];
const BUDGETS = Object.keys(t.budgets) as (keyof typeof t.budgets)[];

function BudgetGroup({ name, budget }: { name: (typeof BUDGETS)[number]; budget: Budget }) {
  const save = (fields: Partial<Budget>) => changeSettings((draft) => Object.assign(draft.limits[name], fields));
  return (
    <Group title={t.budgets[name]}>
      <Setting label={t.dollars}>
        <SavedNumber step="any" placeholder={t.noLimit} value={budget.usd} onSave={(usd) => save({ usd })} />
      </Setting>
      <Setting label={t.tokens}>
        <SavedNumber placeholder={t.noLimit} value={budget.tokens} onSave={(tokens) => save({ tokens })} />
      </Setting>
      <Setting label={t.minutes}>
        <SavedNumber
          step="any"
          placeholder={t.noLimit}
          value={budget.seconds && budget.seconds / 60}
          onSave={(minutes) => save({ seconds: minutes && Math.round(minutes * 60) })}
        />
      </Setting>
    </Group>
  );
}

export function LimitsSection({ settings: { limits } }: { settings: Settings }) {
  return (
    <>
      <Group title={t.agents}>
        {COUNTS.map((name) => (
          <Setting key={name} label={t.limits[name][0]} hint={t.limits[name][1]}>
            <SavedNumber
              required
              min={name === "depth" ? 0 : 1}
              value={limits[name]}
              onSave={(count) => changeSettings((draft) => Object.assign(draft.limits, { [name]: count }))}
            />
          </Setting>
        ))}
      </Group>
      {BUDGETS.map((name) => (
        <BudgetGroup key={name} name={name} budget={limits[name]} />
      ))}
    </>
  );
}
