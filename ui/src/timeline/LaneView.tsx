import { type MouseEvent, useEffect } from "react";
import { StatusSymbol, symbolOf } from "../controls/StatusSymbol";
import type { Period, RunId, Span } from "../protocol";
import { AgentName } from "../runs/AgentName";
import { useRun } from "../state/runs";
import { formatLength, lengthOf, percentOf } from "./scale";
import { t } from "./strings";

export function describeSpan(span: Span): string {
  const what = span.steps > 1 ? [t.steps(span.steps)] : [t.kinds[span.kind], span.label];
  return [...what, formatLength(lengthOf(span))].filter(Boolean).join(" · ");
}

/** A running step keeps its key while it grows. */
export const spanKey = ({ from, kind, seq, call }: Span) => `${from}/${kind}/${seq}/${call}`;

interface LaneViewProps {
  id: RunId;
  depth: number;
  spans: Span[];
  view: Period;
  /** The step that the keyboard is on. */
  current?: Span;
  watch: (run: RunId) => () => void;
  /** Without a span, the click was beside them. */
  onClick: (span?: Span) => void;
}

export function LaneView({ id, depth, spans, view, current, watch, onClick }: LaneViewProps) {
  const run = useRun(id);
  useEffect(() => watch(id), [watch, id]);
  if (!run) return null;

  function handleClick(event: MouseEvent) {
    event.stopPropagation();
    onClick(spans[Number((event.target as HTMLElement).dataset.step)]);
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the list around it is the control
    // biome-ignore lint/a11y/useKeyWithClickEvents: the list around it takes the keys
    <div className="item timeline-lane" onClick={handleClick}>
      <div className="row" style={{ paddingLeft: depth * 10 }} title={run.description}>
        <StatusSymbol kind={symbolOf(run)} />
        <AgentName run={run} />
        {run.kind !== "lead" && <span className="meta grow truncate">{run.description}</span>}
      </div>
      <div className="timeline-track" aria-hidden>
        {spans.map((span, index) => (
          <i
            key={spanKey(span)}
            className="timeline-fill"
            data-step={index}
            data-kind={span.kind}
            data-current={span === current}
            title={describeSpan(span)}
            hidden={span.to < view.from || span.from > view.to}
            style={{ left: `${percentOf(view, span.from)}%`, right: `${100 - percentOf(view, span.to)}%` }}
          />
        ))}
      </div>
    </div>
  );
}
