import { Ellipsis } from "lucide-react";
import { useState } from "react";
import { Menu, type MenuItem } from "../controls/Menu";
import { agentsCommand, sessionCommand } from "../engine/client";
import type { AgentEntry, Grant } from "../protocol";
import { showSession } from "../state/sessions";
import { useCell } from "../state/store";
import { attempt, notify } from "../state/toasts";
import { AskDialog } from "./AskDialog";
import { isInUse, showAgent } from "./client";
import { dropDraft, findDraft, keepDraft } from "./drafts";
import { type Edit, isDirty } from "./Edit";
import { NameUsers } from "./NameUsers";
import { startDraft } from "./NewAgentMenu";
import { t } from "./strings";
import { useTrustQuestion } from "./useTrustQuestion";

export function discardChanges(edit: Edit) {
  const { project, item } = edit;
  const { key, base, disk } = edit.state.get();
  const kept = findDraft(project, item);
  if (key === null || disk === null) {
    dropDraft(project, item);
    showAgent();
  } else {
    edit.setText(disk ?? base, { base: disk ?? base, disk: undefined });
  }
  function undo() {
    if (!kept) return;
    keepDraft(kept);
    edit.setText(kept.text, { base: kept.base, disk });
    showAgent(item);
  }
  notify({ text: t.discarded, action: { label: t.undo, run: undo } });
}

export function AgentMenu({ edit, entry, locked }: { edit: Edit; entry: AgentEntry | undefined; locked: boolean }) {
  const { project, item: key } = edit;
  const dirty = isDirty(useCell(edit.state));
  const [asking, setAsking] = useState<"task" | "name">();
  const close = () => setAsking(undefined);
  const question = useTrustQuestion(t.trustAndMove);
  const whenSaved = (act: () => unknown) => () => (dirty ? notify({ text: t.saveFirst }) : act());

  async function remove(name: string) {
    const receipt = await agentsCommand("Delete", { project, key });
    showAgent();
    const run = () => attempt(agentsCommand("Restore", { project, receipt }).then(showAgent));
    notify({ text: t.removed(name), action: { label: t.undo, run } });
  }

  async function run(agent: string, text: string) {
    const session = await sessionCommand("Start", { project, content: [{ type: "text", text }], options: { agent } });
    await showSession(session.id);
  }

  const items: MenuItem[] = [];
  if (entry && isInUse(entry)) items.push({ label: t.runNow, onSelect: whenSaved(() => setAsking("task")) });
  if (entry)
    items.push({
      label: t.duplicate,
      onSelect: whenSaved(() => attempt(startDraft(project, { type: "duplicate", key }))),
    });
  if (entry && !locked) {
    const scope = entry.scope === "project" ? "user" : "project";
    const move = async (trusted: Grant[]) => {
      const outcome = await agentsCommand("Move", { project, key, scope, trusted });
      if (outcome.type === "saved") showAgent(outcome.key);
      return outcome;
    };
    items.push(
      { label: t.renameItem, onSelect: whenSaved(() => setAsking("name")) },
      { label: t.moveTo[scope], onSelect: whenSaved(() => attempt(question.run(move))) },
      { label: t.remove, danger: true, separated: true, onSelect: whenSaved(() => attempt(remove(entry.id))) },
    );
  }
  if (dirty) items.push({ label: t.discard, danger: true, onSelect: () => discardChanges(edit) });

  return (
    <>
      <Menu variant="quiet" aria-label={t.more} title={t.more} items={items}>
        <Ellipsis />
      </Menu>
      {entry && asking === "task" && (
        <AskDialog
          multiline
          title={t.runTitle(entry.id)}
          label={t.task}
          hint={t.runHint}
          action={t.run}
          onSubmit={(text) => run(entry.id, text)}
          onClose={close}
        />
      )}
      {entry && asking === "name" && (
        <AskDialog
          title={t.rename}
          label={t.name}
          initial={entry.id}
          action={t.rename}
          onSubmit={(name) => agentsCommand("Rename", { project, key, name }).then(showAgent)}
          onClose={close}
        >
          <NameUsers entry={entry} />
        </AskDialog>
      )}
      {question.dialog}
    </>
  );
}
