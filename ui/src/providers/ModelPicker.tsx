import { useEffect, useEffectEvent, useState } from "react";
import { Button } from "../controls/Button";
import { Field, Input } from "../controls/Field";
import { messageOf, setupCommand } from "../engine/client";
import type { ProviderDraft } from "../protocol";
import { t } from "./strings";

const MAX_LISTED = 60;

interface ModelPickerProps {
  provider: ProviderDraft;
  /** Otherwise only on request, so that a key never goes to a URL that is half typed. */
  listAtOnce: boolean;
  value: string;
  onChange: (id: string) => void;
}

export function ModelPicker({ provider, listAtOnce, value, onChange }: ModelPickerProps) {
  const [listing, setListing] = useState<{ ids?: string[]; error?: string; busy?: boolean }>({});
  const [filter, setFilter] = useState("");

  async function list() {
    setListing({ busy: true });
    setFilter("");
    await setupCommand("ListModels", { provider }).then(
      (ids) => setListing({ ids }),
      (failure) => setListing({ error: messageOf(failure) }),
    );
  }
  const start = useEffectEvent(() => listAtOnce && list());
  useEffect(() => void start(), []);

  const matches = listing.ids?.filter((id) => id.toLowerCase().includes(filter.toLowerCase())) ?? [];
  return (
    <>
      <div className="row providers-with-button">
        <Field label={t.model}>
          <Input
            required
            value={value}
            onChange={({ target }) => {
              onChange(target.value);
              setFilter(target.value);
            }}
          />
        </Field>
        <Button disabled={listing.busy} onClick={list}>
          {t.listModels}
        </Button>
      </div>
      {listing.error && <p className="field-hint bad verbatim">{listing.error}</p>}
      {listing.ids?.length === 0 && <p className="field-hint">{t.noModels}</p>}
      {matches.length > 0 && (
        <fieldset className="card scroll providers-models" aria-label={t.modelsOnOffer}>
          {matches.slice(0, MAX_LISTED).map((id) => (
            <label key={id} className="item checkbox mono" aria-current={id === value}>
              <input type="radio" name="model" checked={id === value} onChange={() => onChange(id)} />
              <span className="truncate">{id}</span>
            </label>
          ))}
          {matches.length > MAX_LISTED && <p className="meta padded">{t.moreModels(matches.length - MAX_LISTED)}</p>}
        </fieldset>
      )}
    </>
  );
}
