import { X } from "lucide-react";
import { Button, IconButton } from "../controls/Button";
import { Select } from "../controls/Field";
import { Group, Setting } from "../controls/Setting";
import { shell } from "../engine/shell";
import type { Features, Settings, Theme } from "../protocol";
import { changeSettings } from "../state/settings";
import { attempt } from "../state/toasts";
import { EditorSetting } from "./EditorSetting";
import { LanguageSetting } from "./LanguageSetting";
import { t } from "./strings";

const THEMES = (Object.keys(t.themes) as Theme[]).map((value) => ({ value, label: t.themes[value] }));
const FEATURES = Object.keys(t.features) as (keyof Features)[];

function listPluginFolder(folder: string, isListed: boolean) {
  return changeSettings((draft) => {
    draft.plugin_folders = draft.plugin_folders.filter((other) => other !== folder).concat(isListed ? folder : []);
  });
}

async function addPluginFolder() {
  const folder = await shell.pickFolder();
  if (folder !== null) await listPluginFolder(folder, true);
}

export function GeneralSection({ settings }: { settings: Settings }) {
  return (
    <>
      <Group title={t.appearance}>
        <Setting label={t.theme}>
          <Select
            value={settings.theme}
            options={THEMES}
            onChange={(theme) => changeSettings((draft) => Object.assign(draft, { theme }))}
          />
        </Setting>
        <LanguageSetting />
      </Group>
      <EditorSetting editor={settings.editor} />
      <Group title={t.abilities}>
        {FEATURES.map((name) => (
          <Setting key={name} label={t.features[name][0]} hint={t.features[name][1]}>
            <input
              type="checkbox"
              checked={settings.features[name]}
              onChange={({ target: { checked } }) =>
                changeSettings((draft) => Object.assign(draft.features, { [name]: checked }))
              }
            />
          </Setting>
        ))}
        <Setting label={t.attribution} hint={t.attributionHelp}>
          <input
            type="checkbox"
            checked={settings.extensions.attribution}
            onChange={({ target: { checked } }) =>
              changeSettings((draft) => Object.assign(draft.extensions, { attribution: checked }))
            }
          />
        </Setting>
      </Group>
      <Group
        title={t.pluginFolders}
        action={<Button onClick={() => attempt(addPluginFolder())}>{t.addPluginFolder}</Button>}
      >
        <p className="dim">{t.pluginFoldersHelp}</p>
        {settings.plugin_folders.map((folder) => (
          <div key={folder} className="row">
            <code className="grow verbatim">{folder}</code>
            <IconButton icon={X} label={t.remove(folder)} onClick={() => listPluginFolder(folder, false)} />
          </div>
        ))}
      </Group>
    </>
  );
}
