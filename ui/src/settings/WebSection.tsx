import { Group, SavedInput, Setting } from "../controls/Setting";
import { serversCommand } from "../engine/client";
import type { Settings, WebSettings } from "../protocol";
import { useProject } from "../state/project";
import { changeSettings, useSetupQuery } from "../state/settings";
import { t } from "./strings";

const change = (fields: Partial<WebSettings>) => changeSettings((draft) => Object.assign(draft.web, fields));

export function WebSection({ settings: { web } }: { settings: Settings }) {
  const project = useProject().path;
  const service = useSetupQuery("search service", () => serversCommand("SearchService", { project })).data;
  return (
    <>
      <Group title={t.search}>
        <Setting label={t.providerSearch} hint={t.providerSearchHint}>
          <input
            type="checkbox"
            checked={web.provider_search}
            onChange={({ target }) => change({ provider_search: target.checked })}
          />
        </Setting>
        <Setting label={t.searxng} hint={t.searxngHint}>
          <SavedInput
            type="url"
            pattern="https?://.+"
            placeholder="http://localhost:8888"
            value={web.searxng_url ?? ""}
            onSave={(url) => change({ searxng_url: url || null })}
          />
        </Setting>
        {service !== undefined && <p className="dim">{service ? t.services[service] : t.noService}</p>}
      </Group>
      <Group title={t.fetching}>
        <Setting label={t.privateHosts} hint={t.privateHostsHint}>
          <SavedInput
            placeholder="wiki.example.com, *.corp.example.com"
            value={web.private_hosts.join(", ")}
            onSave={(hosts) => change({ private_hosts: hosts.split(/[\s,]+/).filter(Boolean) })}
          />
        </Setting>
      </Group>
    </>
  );
}
