import { ArrowLeft } from "lucide-react";
import { useState } from "react";
import { Button, IconButton } from "../controls/Button";
import { StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import type { RunId, RunSummary } from "../protocol";
import { AgentName } from "../runs/AgentName";
import { steeringActions } from "../runs/actions";
import { BudgetDialog } from "../runs/BudgetDialog";
import { t as runWords } from "../runs/strings";
import { nameOf, runs } from "../state/runs";
import { t } from "./strings";

/** Says which subagent or shell is shown, and steers it. */
export function RunStrip({ run, onSelect }: { run: RunSummary; onSelect: (run: RunId) => void }) {
  const [budgeting, setBudgeting] = useState(false);
  const parent = runs.get(run.parent ?? "");
  if (!parent) return null;
  const budget =
    run.policy.is_process || run.kind === "checks"
      ? []
      : [{ label: runWords.budget, onSelect: () => setBudgeting(true) }];
  return (
    <div className="run-strip row">
      <IconButton icon={ArrowLeft} label={t.back(nameOf(parent))} onClick={() => onSelect(parent.id)} />
      <StatusSymbol kind={symbolOf(run)} />
      <AgentName run={run} />
      <span className="grow truncate">{run.description}</span>
      {[...budget, ...steeringActions(run)].map(({ label, onSelect }) => (
        <Button key={label} variant="chip" onClick={onSelect}>
          {label}
        </Button>
      ))}
      {budgeting && <BudgetDialog run={run} onClose={() => setBudgeting(false)} />}
    </div>
  );
}
