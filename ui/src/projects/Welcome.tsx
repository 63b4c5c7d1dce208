import { X } from "lucide-react";
import { useState } from "react";
import { Button, IconButton } from "../controls/Button";
import { Input } from "../controls/Field";
import { Logo } from "../controls/Logo";
import { useBusy } from "../controls/useBusy";
import { setupCommand } from "../engine/client";
import { chooseProject, openProject } from "../state/project";
import { attempt } from "../state/toasts";
import { TourOffer } from "../tour/TourOffer";
import { t } from "./strings";
import { useRecentProjects } from "./useRecentProjects";

export default function Welcome() {
  const [typed, setTyped] = useState("");
  const { error, run, clearError } = useBusy();
  const { data: recent = [], reload } = useRecentProjects();
  return (
    <main className="grow column scroll">
      <div className="projects-welcome">
        <Logo size={48} />
        <h1>{t.welcome}</h1>
        <p className="dim">{t.welcomeHelp}</p>
        <Button variant="primary" autoFocus onClick={() => attempt(chooseProject())}>
          {t.chooseFolder}
        </Button>
        <form
          className="row"
          onChange={clearError}
          onSubmit={(event) => {
            event.preventDefault();
            void run(() => openProject(typed.trim()));
          }}
        >
          <Input
            aria-label={t.folderPath}
            placeholder={t.folderExample}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
          <Button type="submit" disabled={typed.trim() === ""}>
            {t.open}
          </Button>
        </form>
        {error && (
          <div className="bad verbatim" role="alert">
            {error}
          </div>
        )}
        <TourOffer />
        {recent.length > 0 && (
          <section className="stack" aria-label={t.recent}>
            <h2 className="caption">{t.recent}</h2>
            {recent.map(({ name, path }) => (
              <div key={path} className="row">
                <button type="button" className="item row grow" onClick={() => attempt(openProject(path))}>
                  <b>{name}</b>
                  <span className="meta truncate">{path}</span>
                </button>
                <IconButton
                  icon={X}
                  label={t.forget(name)}
                  onClick={() => attempt(setupCommand("ForgetProject", { path }).then(reload))}
                />
              </div>
            ))}
          </section>
        )}
      </div>
    </main>
  );
}
