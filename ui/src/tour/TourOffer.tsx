import { Button } from "../controls/Button";
import { useBusy } from "../controls/useBusy";
import { attempt } from "../state/toasts";
import { startTour } from "./actions";
import { t } from "./strings";

export function TourOffer() {
  const { busy, run } = useBusy();
  return (
    <div className="tour-offer card row">
      <span className="dim grow">{t.offer}</span>
      <Button disabled={busy} onClick={() => run(() => attempt(startTour()))}>
        {t.take}
      </Button>
    </div>
  );
}
