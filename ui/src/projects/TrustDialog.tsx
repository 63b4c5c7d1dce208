import { useState } from "react";
import { Button } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { messageOf, setupCommand } from "../engine/client";
import type { GrantKind, ProjectInfo } from "../protocol";
import { project, reviewingTrust } from "../state/project";
import { relativePath } from "../text/format";
import { common } from "../text/strings";
import { t } from "./strings";

const close = () => reviewingTrust.set(false);

export default function TrustDialog({ shown }: { shown: ProjectInfo }) {
  const [error, setError] = useState<string>();
  const { path, name, trusted, grants, waiting } = shown;
  const isAsking = !trusted || waiting.length > 0;
  const listed = trusted && isAsking ? waiting : grants;

  async function answer(decision: Promise<ProjectInfo>) {
    try {
      project.set(await decision);
      close();
    } catch (failure) {
      setError(messageOf(failure));
    }
  }
  const trust = (trusted: boolean) => answer(setupCommand("Trust", { project: path, trusted, grants }));
  const leaveOff = () => answer(setupCommand("DecideGrants", { project: path, accepted: false, grants: waiting }));
  // A changed guard goes on blocking until the user chooses, so closing the dialog must not choose for them.
  const dismiss = shown.asks_trust && !trusted ? leaveOff : close;

  // The focus starts on the harmless answer.
  const actions = (
    <>
      {trusted && (
        <Button variant="danger" onClick={() => trust(false)}>
          {t.withdrawTrust}
        </Button>
      )}
      {waiting.length > 0 && (
        <Button data-autofocus={!trusted || undefined} onClick={leaveOff}>
          {trusted ? t.leaveOff : t.keepRestricted}
        </Button>
      )}
      {(trusted || waiting.length === 0) && (
        <Button data-autofocus onClick={close}>
          {common.close}
        </Button>
      )}
      {isAsking && (
        <Button variant="primary" onClick={() => trust(true)}>
          {trusted ? t.trustChanges : t.trust}
        </Button>
      )}
    </>
  );
  const groups = (Object.keys(t.grantKinds) as GrantKind[])
    .map((kind) => ({ kind, members: listed.filter((grant) => grant.kind === kind) }))
    .filter(({ members }) => members.length > 0);
  const [title, help] = !trusted
    ? [t.trustTitle(name), grants.length > 0 ? t.trustHelp : t.noGrants]
    : isAsking
      ? [t.changedTitle(name), t.changedHelp]
      : [t.trustedTitle(name), t.trustedHelp];
  return (
    <Dialog wide={listed.length > 0} title={title} onClose={dismiss} actions={actions}>
      <p className="dim">{help}</p>
      {error && (
        <p className="bad verbatim" role="alert">
          {error}
        </p>
      )}
      {groups.map(({ kind, members }) => (
        <section key={kind} className="stack">
          <h2 className="caption">{t.grantKinds[kind]}</h2>
          <ul className="card rows projects-grants">
            {members.map(({ text, file }) => (
              <li key={`${file}\n${text}`} className="row">
                <code className="grow verbatim">{text}</code>
                <span className="meta truncate">{relativePath(file, path)}</span>
              </li>
            ))}
          </ul>
        </section>
      ))}
    </Dialog>
  );
}
