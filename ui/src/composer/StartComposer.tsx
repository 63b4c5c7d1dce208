import { useEffect, useState } from "react";
import { Waiting } from "../controls/Placeholder";
import { sessionCommand } from "../engine/client";
import type { Content, Failure, ProjectInfo } from "../protocol";
import { focusComposer } from "../state/focus";
import { useProject } from "../state/project";
import { route, showScreen } from "../state/route";
import { loadSession } from "../state/sessions";
import { settings } from "../state/settings";
import { Cell, useCell } from "../state/store";
import { attempt } from "../state/toasts";
import { LeadMenu, ModelMenus, ModeMenu } from "./Choices";
import { Composer } from "./Composer";
import { t } from "./strings";

type Choice = Partial<Pick<ProjectInfo, "model" | "effort" | "mode"> & { coordinator: boolean; afterClear: true }>;

const chosen = new Cell<Choice>({});

export const chooseForNewSession = (choice: Choice) => chosen.set({ ...chosen.get(), ...choice });

export function StartComposer() {
  const project = useProject();
  const { model, effort, mode, ...choice } = { ...project, ...useCell(chosen) };
  const canCoordinate = useCell(settings)?.features.coordinator ?? false;
  const coordinator = canCoordinate && choice.coordinator === true;
  const [starting, setStarting] = useState(false);
  useEffect(() => () => chosen.set({}), []);

  async function start(content: Content[]) {
    const options = {
      model: model ?? undefined,
      effort: effort ?? undefined,
      mode,
      coordinator,
      after_clear: choice.afterClear,
    };
    const { id } = await sessionCommand("Start", { project: project.path, content, options }).catch(
      (failure: Failure) => {
        if (failure.code === "no_model") showScreen("settings", "models");
        throw failure;
      },
    );
    await attempt(loadSession(id));
    if (route.get().type !== "new") return;
    route.set({ type: "session", session: id });
    focusComposer();
  }

  return (
    <Composer
      draftKey={project.path}
      placeholder={t.describeTask}
      onSend={(content) => {
        setStarting(true);
        return start(content).finally(() => setStarting(false));
      }}
      status={starting && <Waiting className="meta">{t.starting}</Waiting>}
      choices={
        <>
          <ModelMenus
            model={model}
            effort={effort}
            onChange={(model, effort) => chooseForNewSession({ model, effort })}
          />
          <ModeMenu mode={mode} onChange={(mode) => chooseForNewSession({ mode })} />
          {canCoordinate && (
            <LeadMenu coordinator={coordinator} onChange={(coordinator) => chooseForNewSession({ coordinator })} />
          )}
        </>
      }
    />
  );
}
