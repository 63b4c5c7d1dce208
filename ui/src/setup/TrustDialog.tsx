import { useState } from "react";
import { Button } from "../controls/Button";
import { Dialog } from "../controls/Dialog";
import { messageOf, setupCommand } from "../engine/client";
import type { GrantKind, ProjectInfo } from "../protocol";
import { project } from "../state/project";
import { relativePath } from "../text/format";
import { common } from "../text/strings";
import { reviewingTrust } from "./state";
import { t } from "./strings";

const close = () => reviewingTrust.set(false);

export default function TrustDialog({ shown }: { shown: ProjectInfo }) {
  const [error, setError] = useState<string>();
  const { path, name, trusted, grants } = shown;
  const isAsking = !trusted && grants.length > 0;

  async function answer(trusted: boolean) {
    try {
      project.set(await setupCommand("Trust", { project: path, trusted, grants }));
      close();
    } catch (failure) {
      setError(messageOf(failure));
    }
  }

  // The focus starts on the harmless answer.
  const actions = isAsking ? (
    <>
      <Button data-autofocus onClick={() => answer(false)}>
        {t.keepRestricted}
      </Button>
      <Button variant="primary" onClick={() => answer(true)}>
        {t.trust}
      </Button>
    </>
  ) : (
    <>
      {grants.length > 0 && (
        <Button variant="danger" onClick={() => answer(false)}>
          {t.withdrawTrust}
        </Button>
      )}
      <Button data-autofocus onClick={close}>
        {common.close}
      </Button>
    </>
  );
  const groups = (Object.keys(t.grantKinds) as GrantKind[])
    .map((kind) => ({ kind, members: grants.filter((grant) => grant.kind === kind) }))
    .filter(({ members }) => members.length > 0);
  return (
    <Dialog
      wide={grants.length > 0}
      title={grants.length === 0 ? name : isAsking ? t.trustTitle(name) : t.trustedTitle(name)}
      onClose={shown.asks_trust ? () => answer(false) : close}
      actions={actions}
    >
      <p className="dim">{grants.length === 0 ? t.noGrants : isAsking ? t.trustHelp : t.trustedHelp}</p>
      {error && (
        <p className="bad verbatim" role="alert">
          {error}
        </p>
      )}
      {groups.map(({ kind, members }) => (
        <section key={kind} className="stack">
          <h2 className="caption">{t.grantKinds[kind]}</h2>
          <ul className="card setup-rows setup-grants">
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
