import { CircleAlert } from "lucide-react";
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

interface PendingProps {
  error?: string;
  reload?: () => void;
}

/** Says that work is under way, once it has taken long enough to notice. */
export function Waiting({ className = "", children }: { className?: string; children: string }) {
  return (
    <div className={`placeholder-late row ${className}`}>
      <span className="symbol symbol-running" />
      {children}
    </div>
  );
}

/** Fills a pane whose query has no data: it is still loading, or it failed. */
export function Pending({ error, reload }: PendingProps) {
  if (error === undefined) return <Waiting className="placeholder">{common.loading}</Waiting>;
  return (
    <div className="placeholder" role="alert">
      <b className="row">
        <CircleAlert className="bad" />
        {common.cannotShow}
      </b>
      <span className="verbatim">{error}</span>
      {reload && <Button onClick={reload}>{common.tryAgain}</Button>}
    </div>
  );
}

/** The same for a whole screen, which keeps its title meanwhile. */
export function PendingScreen({ title, ...query }: PendingProps & { title: string }) {
  return (
    <div className="column grow">
      <header className="bar">
        <h1 className="truncate">{title}</h1>
      </header>
      <Pending {...query} />
    </div>
  );
}
