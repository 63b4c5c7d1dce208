import { ShieldOff } from "lucide-react";
import { Button } from "../controls/Button";
import { DiffView } from "../controls/Diff";
import { DiffStat } from "../controls/DiffStat";
import type { AllowScope, Ask } from "../protocol";
import { nameOf } from "../state/runs";
import { useSession } from "../state/sessions";
import { translate } from "../text/engine";
import { relativePath } from "../text/format";
import { Answers, type CardProps } from "./Answers";
import { t } from "./strings";

/** Characters that draw nothing or reorder their neighbours, and so could disguise what is being allowed. */
const reveal = (text: string) =>
  text.replace(/[^\P{Cc}\n\t]|\p{Cf}/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);

export function Approval({ id, run, ask, answer }: CardProps<Extract<Ask, { type: "approval" }>>) {
  const folder = useSession(run.session)?.project ?? "";
  const subject = reveal(ask.tool === "Bash" ? ask.subject : relativePath(ask.subject, folder));
  const rules = reveal(ask.rules.join(", "));
  const allow = (scope: AllowScope) => () => answer({ type: "allow", scope });
  return (
    <>
      <div className="request-subject">
        <b className="ask">{t.wantsTo(nameOf(run), ask.tool)}</b>
        <code className="verbatim">{subject}</code>
        {ask.diff && <DiffStat added={ask.diff.added} removed={ask.diff.removed} />}
      </div>
      {ask.leaves_sandbox && (
        <p className="request-outside">
          <ShieldOff size={14} aria-hidden />
          <b>{t.outsideSandbox}</b>
          {t.outsideSandboxMeans}
        </p>
      )}
      {ask.reason && <p className="dim verbatim">{translate(ask.reason, ask.template)}</p>}
      {ask.diff && ask.diff.hunks.length > 0 && <DiffView diff={ask.diff} maxLines={14} />}
      {ask.diffs.length > 0 && (
        <div className="request-diffs stack scroll">
          {ask.diffs.map((diff) => (
            <div key={diff.path} className="stack">
              <div className="row">
                <code className="verbatim">{reveal(diff.path)}</code>
                <DiffStat added={diff.added} removed={diff.removed} />
              </div>
              {diff.hunks.length > 0 && <DiffView diff={diff} maxLines={14} />}
            </div>
          ))}
        </div>
      )}
      <Answers
        id={id}
        refusal={{ open: t.denyWithNote, send: t.deny, hint: t.denyNote }}
        onRefuse={(note) => answer({ type: "deny", note })}
      >
        <Button variant="primary" aria-keyshortcuts="y" onClick={allow("once")}>
          {t.allow}
        </Button>
        {rules && (
          <>
            <Button aria-keyshortcuts="s" title={rules} onClick={allow("session")}>
              {t.allowSession}
            </Button>
            <Button aria-keyshortcuts="a" className="request-always" onClick={allow("always")}>
              {t.allowAlways} <code>{rules}</code>
            </Button>
          </>
        )}
      </Answers>
    </>
  );
}
