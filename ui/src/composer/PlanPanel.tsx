import { EditChecksButton } from "../checks/EditButton";
import { useProjectChecks } from "../checks/queries";
import { Input } from "../controls/Field";
import { StatusSymbol } from "../controls/StatusSymbol";
import { attemptsCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import { settings } from "../state/settings";
import { useCell } from "../state/store";
import { formatUsd, shortModel } from "../text/format";
import { ChipMenu, useModelChoices } from "./Choices";
import { budgetOf, forEngine, hasValidBudget, modelsOf, type Plan, plans } from "./plans";
import { t } from "./strings";

export interface PlanPanelProps {
  draftKey: string;
  plan: Plan;
  project: string;
  model: string | null;
  /** The session's own checks, which stand in for its project's. */
  givenChecks?: string[] | null;
  /** The session has a conversation, which the attempts will not see. */
  isInSession?: boolean;
}

/** The models and the budget of the attempts, with what they will likely cost and how they will be ranked. */
export default function PlanPanel({ draftKey, plan, project, model, givenChecks, isInSession }: PlanPanelProps) {
  const choices = useModelChoices();
  const usual = useCell(settings)?.limits.agent_budget.usd;
  const known = useProjectChecks(project).data;
  const commands = givenChecks ?? known?.commands;
  const change = (fields: Partial<Plan>) => plans.set(draftKey, { ...plan, ...fields });
  return (
    <section className="composer-plan stack" aria-label={t.attempts}>
      <div className="row wrap">
        {model &&
          modelsOf(plan, model).map((own, index) => (
            <ChipMenu
              key={index}
              label={`${index + 1} · ${shortModel(own)}`}
              items={choices.map((choice) => ({
                label: choice.model,
                detail: choice.tiers.join(", "),
                checked: choice.model === own,
                onSelect: () => change({ models: { ...plan.models, [index]: choice.model } }),
              }))}
            />
          ))}
      </div>
      <div className="row wrap">
        {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
        <label className="row dim">
          {t.budgetForAll}
          <Input
            inputMode="decimal"
            placeholder={usual ? String(usual) : t.noLimit}
            aria-invalid={!hasValidBudget(plan)}
            value={plan.dollars}
            onChange={({ target }) => change({ dollars: target.value })}
          />
        </label>
        {!hasValidBudget(plan) && <span className="bad">{t.badBudget}</span>}
        {model && hasValidBudget(plan) && <Cost project={project} model={model} plan={plan} usual={usual} />}
      </div>
      {commands !== undefined && (
        <div className="row wrap">
          {commands?.length ? (
            <span className="dim grow truncate">
              {t.rankedBy} <code>{commands.join(", ")}</code>
            </span>
          ) : (
            <>
              <StatusSymbol kind="warning" />
              <span className="ask grow">{t.noChecks}</span>
            </>
          )}
          {!givenChecks && (
            <EditChecksButton variant="chip" project={project}>
              {commands?.length ? t.editChecks : t.confirmChecks}
            </EditChecksButton>
          )}
        </div>
      )}
      {isInSession && <span className="dim">{t.seeOnlyMessage}</span>}
    </section>
  );
}

function Cost({ project, model, plan, usual }: { project: string; model: string; plan: Plan; usual?: number | null }) {
  const { data, error } = useQuery(`${project}/${modelsOf(plan, model)}`, () =>
    attemptsCommand("Estimate", { project, model, plan: forEngine(plan, model) }),
  );
  if (!data) return <span className="bad">{error}</span>;
  if (data.usd === null) return <span className="ask">{t.noEstimate}</span>;
  const isOver = data.usd > (budgetOf(plan) ?? usual ?? Infinity);
  return (
    <span className={isOver ? "ask" : "dim"} role="status">
      {t.estimate(formatUsd(data.usd), data.samples)} {isOver && t.overBudget}
    </span>
  );
}
