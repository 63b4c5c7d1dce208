import { Group, SavedInput, Setting } from "../controls/Setting";
import { changeSettings } from "../state/settings";
import { t } from "./strings";

export function EditorSetting({ editor }: { editor: string }) {
  return (
    <Group title={t.files}>
      <Setting label={t.editor} hint={t.editorHint}>
        <SavedInput
          className="mono"
          placeholder="code --goto {file}:{line}"
          value={editor}
          onSave={(editor) => changeSettings((draft) => Object.assign(draft, { editor }))}
        />
      </Setting>
    </Group>
  );
}
