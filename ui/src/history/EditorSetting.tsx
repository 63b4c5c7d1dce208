import { Group, SavedInput, Setting } from "../setup/parts";
import { changeSettings } from "../setup/state";
import { t } from "./strings";

export function EditorSetting({ editor }: { editor: string }) {
  return (
    <Group title={t.files}>
      <Setting label={t.editor} hint={t.editorHint}>
        <SavedInput
          className="mono history-editor"
          placeholder="code --goto {file}:{line}"
          value={editor}
          onSave={(editor) => changeSettings((draft) => Object.assign(draft, { editor }))}
        />
      </Setting>
    </Group>
  );
}
