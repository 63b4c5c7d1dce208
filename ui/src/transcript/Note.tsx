import { LongText } from "../controls/LongText";
import { Markdown } from "../controls/Markdown";
import { StatusSymbol, type SymbolKind } from "../controls/StatusSymbol";
import type { Checks, EventBody } from "../protocol";
import { standingOf } from "../state/checks";
import { translate, translateReason } from "../text/engine";
import { modelId } from "../text/format";
import { common } from "../text/strings";
import { Aside } from "./Messages";
import type { RowOf } from "./rows";
import { t } from "./strings";

const LEVELS = { info: undefined, warning: "warning", error: "failed" } as const;

function describeChecks(checks: Checks): { text: string; symbol: SymbolKind } {
  // The line tells what was found at the time.
  const standing = standingOf({ ...checks, is_stale: false }) as keyof typeof t.checked;
  const failed = checks.runs.filter(({ outcome }) => outcome !== "passed");
  const commands = (failed.length > 0 ? failed : checks.runs).map(({ command }) => command).join(", ");
  const symbol =
    standing === "passed" ? "done" : standing === "warned" || standing === "not_run" ? "warning" : "failed";
  return { text: t.checked[standing](commands), symbol };
}

function describe(body: EventBody): { text: string; symbol?: SymbolKind } | undefined {
  switch (body.type) {
    case "notice":
      return { text: translate(body.text, body.template), symbol: LEVELS[body.level] };
    case "retry_scheduled":
      return {
        text:
          body.attempt === 0
            ? t.wentOffline(translate(body.cause, body.template))
            : t.retried(body.attempt, translate(body.cause, body.template)),
        symbol: "warning",
      };
    case "hook_ran": {
      const { event, outcome, command, text } = body.hook;
      return {
        text: `${t.hooks[outcome](event)}: ${command}\n${text}`.trimEnd(),
        symbol: outcome === "blocked" ? "failed" : "warning",
      };
    }
    case "review":
      return body.event.type === "checked" ? describeChecks(body.event.checks) : undefined;
    case "mode_changed":
      return { text: t.modeChanged(common.modes[body.mode]) };
    case "model_changed":
      return { text: t.modelChanged(modelId(body.model), body.effort ? common.efforts[body.effort] : undefined) };
    case "status_changed": {
      const symbol = body.status === "failed" ? "failed" : body.status === "cancelled" ? "stopped" : "paused";
      return { text: translateReason(body.reason) ?? "", symbol };
    }
  }
}

export function NoteLine({ text, symbol }: { text: string; symbol?: SymbolKind }) {
  return (
    <div className="note" data-symbol={symbol}>
      {symbol && <StatusSymbol kind={symbol} />}
      <span className="grow verbatim">{text}</span>
    </div>
  );
}

export function Note({ row }: { row: RowOf<"note"> }) {
  const { body } = row.event;
  if (body.type === "compacted") {
    return (
      <Aside row={row} label={t.compacted} preview={body.summary}>
        <Markdown text={body.summary} />
      </Aside>
    );
  }
  if (body.type === "hook_ran" && body.hook.outcome === "passed") {
    const { event, command, text } = body.hook;
    return (
      <Aside row={row} label={t.hooks.passed(event)} preview={text || command}>
        <LongText className="mono" text={`${command}\n${text}`.trimEnd()} />
      </Aside>
    );
  }
  const note = describe(body);
  return note && <NoteLine {...note} />;
}
