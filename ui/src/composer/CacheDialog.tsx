import { FormDialog } from "../controls/FormDialog";
import { useCell } from "../state/store";
import { formatCount } from "../text/format";
import { pendingModelChange } from "./modelChange";
import { t } from "./strings";

export function CacheDialog() {
  const pending = useCell(pendingModelChange);
  if (!pending) return null;
  const close = () => pendingModelChange.set(undefined);
  return (
    <FormDialog title={t.dropCache} action={t.switchAnyway} onSubmit={pending.change} onClose={close}>
      <p>{t.cacheWarning(formatCount(pending.tokens))}</p>
    </FormDialog>
  );
}
