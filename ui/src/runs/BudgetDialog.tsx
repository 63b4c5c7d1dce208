import { useState } from "react";
import { Button } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { Field, Input } from "../controls/Field";
import { sessionCommand } from "../engine/client";
import type { RunSummary, Usage } from "../protocol";
import { showScreen } from "../state/route";
import { nameOf } from "../state/runs";
import { attempt } from "../state/toasts";
import { formatCost, formatCount, formatDuration, readClock } from "../text/format";
import { common } from "../text/strings";
import { t } from "./strings";

export const promptTokens = (usage: Usage) => usage.input + usage.cache_read + usage.cache_write;
export const allTokens = (usage: Usage) => promptTokens(usage) + usage.output;

export function BudgetDialog({ run, onClose }: { run: RunSummary; onClose: () => void }) {
  const [usd, setUsd] = useState(String(run.budget.usd ?? ""));
  const [tokens, setTokens] = useState(String(run.budget.tokens ?? ""));
  const [minutes, setMinutes] = useState(run.budget.seconds === null ? "" : String(run.budget.seconds / 60));

  async function save() {
    const budget = {
      usd: usd === "" ? null : Number(usd),
      tokens: tokens === "" ? null : Number(tokens),
      seconds: minutes === "" ? null : Math.round(Number(minutes) * 60),
    };
    if (await attempt(sessionCommand("SetBudget", { run: run.id, budget }))) onClose();
  }

  const limits = [
    { label: t.dollars, value: usd, set: setUsd, step: "any", used: formatCost(run.total) },
    { label: t.tokenLimit, value: tokens, set: setTokens, step: "1", used: formatCount(allTokens(run.total.usage)) },
    {
      label: t.minutes,
      value: minutes,
      set: setMinutes,
      step: "any",
      used: formatDuration(readClock(run.tree_time, Date.now())),
    },
  ];
  return (
    <Dialog
      title={run.kind === "lead" ? t.sessionBudget : t.runBudget(nameOf(run))}
      onClose={onClose}
      onSubmit={save}
      actions={
        <>
          {run.total.unpriced && <Button onClick={() => showScreen("settings", "prices")}>{t.enterPrices}</Button>}
          <Button onClick={onClose}>{common.cancel}</Button>
          <Button variant="primary" type="submit">
            {common.save}
          </Button>
        </>
      }
    >
      <p className="dim">{t.budgetHelp}</p>
      <div className="budget-fields">
        {limits.map(({ label, value, set, step, used }) => (
          <Field key={label} label={label} hint={t.used(used)}>
            <Input type="number" min={0} step={step} value={value} onChange={(event) => set(event.target.value)} />
          </Field>
        ))}
      </div>
      {run.total.unpriced && <p className="ask">{t.unpriced}</p>}
    </Dialog>
  );
}
