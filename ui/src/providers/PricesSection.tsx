import { useState } from "react";
import { Button } from "../controls/Button";
import { Chip } from "../controls/Chip";
import { Dialog } from "../controls/Dialog";
import { Field, Input } from "../controls/Field";
import { Pending, Placeholder } from "../controls/Placeholder";
import { numberOrNull } from "../controls/Setting";
import { setupCommand } from "../engine/client";
import type { ModelDetail, ModelFacts, Price, Settings } from "../protocol";
import { showScreen } from "../state/route";
import { changeSettings, useSetupQuery } from "../state/settings";
import { attempt } from "../state/toasts";
import { formatCount } from "../text/format";
import { common } from "../text/strings";
import { t } from "./strings";
import "./providers.css";

const RATES = Object.keys(t.rates) as (keyof Price)[];

const formatRate = (rate: number) =>
  `$${rate.toLocaleString(common.locale, { minimumFractionDigits: 2, maximumFractionDigits: 4 })}`;

export function PricesSection({ settings: { models } }: { settings: Settings }) {
  const [editing, setEditing] = useState<ModelDetail>();
  const details = useSetupQuery("details", () => setupCommand("ModelDetails", {}));
  if (!details.data) return <Pending {...details} />;
  if (details.data.length === 0) {
    return (
      <Placeholder title={t.noPrices}>
        {t.noProviders}
        <Button onClick={() => showScreen("settings", "models")}>{t.goToModels}</Button>
      </Placeholder>
    );
  }

  const row = (detail: ModelDetail) => {
    const { model, reports_cost, facts, retires } = detail;
    const price = reports_cost ? null : facts.price;
    return (
      <tr key={model}>
        <th scope="row">
          <span className="verbatim">{model}</span> {models.facts[model]?.price && <Chip>{t.entered}</Chip>}
          {retires && <Chip tone="ask">{t.retires(retires)}</Chip>}
        </th>
        <td>{facts.context_window === null ? t.unknown : formatCount(facts.context_window)}</td>
        {price ? (
          RATES.map((rate) => <td key={rate}>{formatRate(price[rate] ?? price.input)}</td>)
        ) : (
          <td colSpan={RATES.length} className={reports_cost ? "dim" : "ask"}>
            {reports_cost ? t.reported : t.unknown}
          </td>
        )}
        <td>
          <Button variant="quiet" aria-label={t.editFiguresOf(model)} onClick={() => setEditing(detail)}>
            {t.editFigures}
          </Button>
        </td>
      </tr>
    );
  };
  return (
    <div className="stack">
      <p className="dim">{t.pricesHelp}</p>
      <table className="card providers-prices">
        <thead className="caption">
          <tr>
            {[t.model, t.context, ...Object.values(t.rates)].map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
            <td />
          </tr>
        </thead>
        <tbody>{details.data.map(row)}</tbody>
      </table>
      <CatalogueLine />
      {editing && (
        <FactsDialog detail={editing} entered={models.facts[editing.model]} onClose={() => setEditing(undefined)} />
      )}
    </div>
  );
}

function CatalogueLine() {
  const [busy, setBusy] = useState(false);
  const { data } = useSetupQuery("catalogue", () => setupCommand("Catalogue", {}));

  async function refresh() {
    setBusy(true);
    await attempt(setupCommand("RefreshCatalogue", { tables: [] }));
    setBusy(false);
  }

  return (
    <div className="row">
      <span className="grow meta">{data && t.catalogue(data.date)}</span>
      <Button disabled={busy} onClick={refresh}>
        {t.refreshCatalogue}
      </Button>
    </div>
  );
}

function FactsDialog({ detail, entered, onClose }: { detail: ModelDetail; entered?: ModelFacts; onClose: () => void }) {
  const { model, facts } = detail;
  const [context, setContext] = useState(String(entered?.context_window ?? ""));
  const [rates, setRates] = useState(() => RATES.map((rate) => String(entered?.price?.[rate] ?? "")));
  const rateOf = (rate: keyof Price) => numberOrNull(rates[RATES.indexOf(rate)] ?? "");
  const hasPrice = rates.some((text) => text !== "");

  async function store(figures?: ModelFacts) {
    const saved = await changeSettings((draft) => {
      if (figures?.price || figures?.context_window) draft.models.facts[model] = figures;
      else delete draft.models.facts[model];
    });
    if (saved) onClose();
  }

  function save() {
    const [input, output] = [rateOf("input"), rateOf("output")];
    const cache = { cache_read: rateOf("cache_read"), cache_write: rateOf("cache_write") };
    const price = input === null || output === null ? null : { input, output, ...cache };
    void store({ context_window: numberOrNull(context), price });
  }

  const actions = (
    <>
      {entered && <Button onClick={() => store()}>{t.resetFigures}</Button>}
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button variant="primary" type="submit">
        {common.save}
      </Button>
    </>
  );
  return (
    <Dialog title={model} onClose={onClose} onSubmit={save} actions={actions}>
      {!detail.reports_cost && (
        <>
          <p className="dim">{t.figuresHelp}</p>
          <div className="providers-rates">
            {RATES.map((rate, index) => (
              <Field key={rate} label={t.rates[rate]}>
                <Input
                  type="number"
                  min={0}
                  step="any"
                  required={hasPrice && (rate === "input" || rate === "output")}
                  placeholder={hasPrice ? "" : String(facts.price?.[rate] ?? "")}
                  value={rates[index]}
                  onChange={({ target }) => setRates(rates.map((text, at) => (at === index ? target.value : text)))}
                />
              </Field>
            ))}
          </div>
        </>
      )}
      <Field label={t.contextTokens}>
        <Input
          type="number"
          min={1}
          placeholder={String(facts.context_window ?? t.unknown)}
          value={context}
          onChange={({ target }) => setContext(target.value)}
        />
      </Field>
    </Dialog>
  );
}
