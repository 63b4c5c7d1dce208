import { Button } from "../controls/Button";
import { Mentions } from "../controls/FileLink";
import { Pending } from "../controls/Placeholder";
import { StatusSymbol, type SymbolKind } from "../controls/StatusSymbol";
import { historyCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import type { Checkup, Level } from "../protocol";
import { reviewingTrust, useProject } from "../state/project";
import { showScreen } from "../state/route";
import { t } from "./strings";
import "./doctor.css";

const SYMBOLS: Record<Level, SymbolKind> = { info: "done", warning: "warning", error: "failed" };

export default function DoctorScreen() {
  const { path } = useProject();
  const load = () => historyCommand("Doctor", { project: path });
  const query = useQuery(path, load, ({ type }) => type === "setup_changed");
  return (
    <div className="column grow">
      <header className="bar">
        <h1>{t.doctor}</h1>
        <span className="grow meta truncate">{path}</span>
        <Button onClick={query.reload}>{t.checkAgain}</Button>
      </header>
      {query.data ? (
        <div className="grow scroll">
          <div className="page">
            {query.data.map((checkup) => (
              <Section key={checkup.topic} {...checkup} />
            ))}
          </div>
        </div>
      ) : (
        <Pending {...query} />
      )}
    </div>
  );
}

function Section({ topic, level, findings }: Checkup) {
  const remedy = level !== "info" && topic;
  return (
    <section className="card padded doctor-checkup" aria-label={t.topics[topic]}>
      <div className="row">
        <StatusSymbol kind={SYMBOLS[level]} />
        <h2 className="grow">{t.topics[topic]}</h2>
        {remedy === "trust" && <Button onClick={() => reviewingTrust.set(true)}>{t.reviewTrust}</Button>}
        {remedy === "models" && <Button onClick={() => showScreen("settings", "models")}>{t.openSettings}</Button>}
      </div>
      <ul>
        {findings.map(({ level, text }, index) => (
          <li key={index} className={`verbatim ${{ info: "dim", warning: "", error: "bad" }[level]}`}>
            {text
              .split(/`([^`]*)`/)
              .map((part, at) => (at % 2 ? <code key={at}>{part}</code> : <Mentions key={at} text={part} />))}
          </li>
        ))}
      </ul>
    </section>
  );
}
