import { useState } from "react";
import { FormDialog } from "../controls/FormDialog";
import { t as projectWords } from "../projects/strings";
import type { AgentSave, Grant } from "../protocol";
import { t } from "./strings";

/** A save or a move, with what the user has agreed to. */
type Write = (trusted: Grant[]) => Promise<AgentSave | undefined>;

/** `run` makes a write. If that would switch on hooks or servers, `dialog` shows them, and makes it again on a yes. */
export function useTrustQuestion(action: string) {
  const [question, setQuestion] = useState<{ grants: Grant[]; write: Write }>();

  async function run(write: Write, trusted: Grant[] = []) {
    const outcome = await write(trusted);
    if (outcome?.type === "needs_trust") setQuestion({ grants: outcome.grants, write });
  }

  const dialog = question && (
    <FormDialog
      wide
      title={t.trustTitle}
      action={action}
      onSubmit={() => run(question.write, question.grants)}
      // A file that changed meanwhile brings a new question, which must stay.
      onClose={() => setQuestion((latest) => (latest === question ? undefined : latest))}
    >
      <p className="dim">{t.trustHelp}</p>
      {[...new Set(question.grants.map(({ kind }) => kind))].map((kind) => (
        <section key={kind} className="stack">
          <h2 className="caption">{projectWords.grantKinds[kind]}</h2>
          <ul className="card rows">
            {[...new Set(question.grants.filter((grant) => grant.kind === kind).map(({ text }) => text))].map(
              (text) => (
                <li key={text}>
                  <code className="verbatim">{text}</code>
                </li>
              ),
            )}
          </ul>
        </section>
      ))}
    </FormDialog>
  );
  return { run, dialog };
}
