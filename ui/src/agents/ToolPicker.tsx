import { Check } from "lucide-react";
import { useState } from "react";
import { Button } from "../controls/Button";
import { Checkbox } from "../controls/Field";
import { serversCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import { useProject } from "../state/project";
import { AskDialog } from "./AskDialog";
import type { FieldsProps } from "./Form";
import { t } from "./strings";

type ToolState = keyof typeof t.toolStates;

const serverEntry = (server: string) => `mcp__${server.replace(/[^\p{L}\p{N}-]/gu, "_")}`;
const toolOf = (entry: string) => entry.split("(")[0] ?? entry;

/** A click takes a tool from allowed to denied, and from there to not named. */
export function ToolPicker({ fields, set, tools }: FieldsProps & { tools: string[] }) {
  const project = useProject().path;
  const servers = useQuery(project, () => serversCommand("List", { project })).data ?? [];
  const shared = servers.filter(({ agent }) => agent === null).map(({ name }) => serverEntry(name));
  // The two tools that reach servers come with any server that is allowed.
  const offered = [...tools.filter((tool) => !tool.startsWith("Mcp")), ...shared];
  const [adding, setAdding] = useState<ToolState>();
  const denied = fields.disallowed_tools;
  const listed = fields.tools?.includes("*") ? null : fields.tools;
  const named = [...(listed ?? []), ...denied];
  const isNarrowed = (tool: string) => listed?.some((entry) => entry !== tool && toolOf(entry) === tool);
  const usual = offered.flatMap((tool) => [
    ...(isNarrowed(tool) && !named.includes(tool) ? [] : [tool]),
    ...named.filter((entry) => toolOf(entry) === tool),
  ]);

  function stateOf(entry: string): ToolState {
    if (denied.includes(entry)) return "denied";
    return !listed || listed.includes(entry) ? "allowed" : "off";
  }

  function put(entry: string, state: ToolState) {
    const without = (entries: string[]) => entries.filter((other) => other !== entry);
    // Naming one entry ends "all tools", so the others are written out.
    const spelledOut = listed ?? (state === "allowed" ? offered : null);
    // A pattern limits nothing beside its whole tool, so it takes that one's place.
    const allowing = (entries: string[]) => [...without(entries).filter((other) => other !== toolOf(entry)), entry];
    set({
      tools: spelledOut ? (state === "allowed" ? allowing : without)(spelledOut) : fields.tools,
      disallowed_tools: [...without(denied), ...(state === "denied" ? [entry] : [])],
    });
  }

  return (
    <div className="row wrap">
      <Button
        className="agents-tool"
        aria-pressed={!listed}
        onClick={() => set({ tools: listed ? null : offered.filter((tool) => !denied.includes(tool)) })}
      >
        {t.allTools}
      </Button>
      {[...new Set([...usual, ...named])].map((entry) => {
        const state = stateOf(entry);
        const pattern = /\((.*)\)$/.exec(entry)?.[1];
        return (
          <Button
            key={entry}
            className="agents-tool"
            aria-label={state === "denied" ? t.denied(entry) : entry}
            aria-pressed={state === "allowed"}
            title={t.toolStates[state]}
            onClick={() => put(entry, ({ off: "allowed", allowed: "denied", denied: "off" } as const)[state])}
          >
            {state === "allowed" && <Check />}
            <span className="truncate" data-struck={state === "denied"}>
              {pattern ? toolOf(entry) : entry} {pattern && <code>{pattern}</code>}
            </span>
          </Button>
        );
      })}
      <Button onClick={() => setAdding("allowed")}>{t.addTool}</Button>
      {adding && (
        <AskDialog
          title={t.addToolTitle}
          label={t.toolEntry}
          hint={t.toolHint}
          action={t.add}
          onSubmit={(entry) => put(entry, adding)}
          onClose={() => setAdding(undefined)}
        >
          <Checkbox checked={adding === "denied"} onChange={(deny) => setAdding(deny ? "denied" : "allowed")}>
            {t.denyIt}
          </Checkbox>
        </AskDialog>
      )}
    </div>
  );
}
