import { useEffect } from "react";
import { Button } from "../controls/Button";
import { Pending } from "../controls/Placeholder";
import { Group } from "../controls/Setting";
import { serversCommand, setupCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import { reviewingTrust, useProject } from "../state/project";
import { attempt } from "../state/toasts";
import { ServerRow } from "./ServerRow";
import { t } from "./strings";
import "./mcp.css";

export function ServersSection() {
  const { path: project, trusted, grants } = useProject();
  const query = useQuery(
    `servers ${project}`,
    () => serversCommand("List", { project }),
    ({ type }) => type === "servers_changed",
  );
  const hasIdle = query.data?.some(({ state, agent }) => state === "idle" && agent === null);
  useEffect(() => {
    if (hasIdle) void attempt(serversCommand("StartAll", { project }));
  }, [hasIdle, project]);

  const servers = query.data;
  if (!servers) return <Pending {...query} />;
  const trust =
    grants.length > 0 ? (
      <Button onClick={() => reviewingTrust.set(true)}>{t.reviewTrust}</Button>
    ) : (
      <Button onClick={() => attempt(setupCommand("Trust", { project, trusted: true, grants }))}>{t.trust}</Button>
    );
  return (
    <Group title={t.servers} action={!trusted && servers.length > 0 && trust}>
      {servers.length === 0 && <p className="dim">{t.none}</p>}
      {!trusted && servers.some(({ state }) => state !== "untrusted") && <p className="dim">{t.outsideProject}</p>}
      {servers.map((server) => (
        <ServerRow key={JSON.stringify([server.file, server.agent, server.name])} server={server} project={project} />
      ))}
    </Group>
  );
}
