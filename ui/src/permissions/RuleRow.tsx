import { useState } from "react";
import { Button } from "../controls/Button";
import { Chip } from "../controls/Chip";
import { Dialog } from "../controls/Dialog";
import { setupCommand } from "../engine/client";
import type { RuleInfo } from "../protocol";
import { useProject } from "../state/project";
import { attempt } from "../state/toasts";
import { relativePath } from "../text/format";
import { common } from "../text/strings";
import { Row } from "./Row";
import { t } from "./strings";

const TONES = { allow: "good", ask: "ask", deny: "bad" } as const;

export function RuleRow({ rule }: { rule: RuleInfo }) {
  const { path: project } = useProject();
  const [confirming, setConfirming] = useState(false);
  const { effect, text, subject, pattern, file, managed } = rule;
  const meaning = t.meanings[effect](t.subjects[subject](pattern));
  const close = () => setConfirming(false);

  function remove() {
    close();
    void attempt(setupCommand("RemoveRule", { project, rule }));
  }

  return (
    <Row chip={<Chip tone={TONES[effect]}>{t.effects[effect]}</Chip>} text={text} meaning={meaning} file={file}>
      {managed ? (
        <span className="meta">{t.managed}</span>
      ) : (
        <Button onClick={() => setConfirming(true)}>{t.removeRule}</Button>
      )}
      {confirming && (
        <Dialog
          title={t.removeTitle}
          onClose={close}
          actions={
            <>
              <Button onClick={close}>{common.cancel}</Button>
              <Button variant="danger" onClick={remove}>
                {t.remove}
              </Button>
            </>
          }
        >
          <code className="verbatim">{text}</code>
          <p className="dim verbatim">{t.removeHelp(relativePath(file, project))}</p>
        </Dialog>
      )}
    </Row>
  );
}
