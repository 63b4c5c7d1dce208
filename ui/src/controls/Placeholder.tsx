import type { ReactNode } from "react";
import { common } from "../text/strings";
import { Button } from "./Button";

/** Fills a pane that has nothing to show. */
export function Placeholder({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="placeholder">
      <b>{title}</b>
      {children}
    </div>
  );
}

/** Fills a pane whose query has no data: it is still loading, or it failed. */
export function Pending({ error, reload }: { error?: string; reload?: () => void }) {
  if (error === undefined) return <div className="placeholder placeholder-late">{common.loading}</div>;
  return (
    <div className="placeholder" role="alert">
      <span className="bad verbatim">{error}</span>
      {reload && <Button onClick={reload}>{common.tryAgain}</Button>}
    </div>
  );
}
