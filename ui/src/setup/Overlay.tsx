import { lazy, useState } from "react";
import { project } from "../state/project";
import { useCell } from "../state/store";
import { reviewingTrust } from "./state";

const Welcome = lazy(() => import("./Welcome"));
const TrustDialog = lazy(() => import("./TrustDialog"));
const ConnectDialog = lazy(() => import("./ConnectDialog"));

/** First start, in order: a folder, its trust (which may bring a key), then a model. */
export function Overlay() {
  const open = useCell(project);
  const reviewing = useCell(reviewingTrust);
  const [offerModel, setOfferModel] = useState(true);
  // Disconnecting the last provider is not a first start, and the tour's model is no provider.
  if (offerModel && open?.model && !open.tour_task) setOfferModel(false);

  if (!open) return <Welcome />;
  if (open.asks_trust || reviewing) return <TrustDialog key={open.path} shown={open} />;
  return offerModel && open.model === null && <ConnectDialog onClose={() => setOfferModel(false)} />;
}
