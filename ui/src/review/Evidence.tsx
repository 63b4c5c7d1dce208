import { type ReactNode, useState } from "react";
import { Button } from "../controls/Button";
import { Pending } from "../controls/Placeholder";
import { StatusSymbol, type SymbolKind } from "../controls/StatusSymbol";
import type { CommandRun, RunSummary, TaskResult } from "../protocol";
import { isWorking } from "../state/runs";
import { Proof } from "./Proof";
import { useLoadedResult } from "./state";
import { t } from "./strings";
import "./review.css";

const COMMANDS_SHOWN = 8;
const FILES_SHOWN = 5;

function Fact({ kind, aside, children }: { kind: SymbolKind; aside?: string; children: ReactNode }) {
  return (
    <li className="review-fact">
      <StatusSymbol kind={kind} />
      <span className="grow verbatim">{children}</span>
      {aside && <span className="meta">{aside}</span>}
    </li>
  );
}

function Differences({ paths, words }: { paths: string[]; words: string }) {
  return (
    <>
      {paths.slice(0, FILES_SHOWN).map((path) => (
        <Fact key={path} kind="warning">
          <code>{path}</code> {words}
        </Fact>
      ))}
      {paths.length > FILES_SHOWN && <Fact kind="warning">{t.andMore(paths.length - FILES_SHOWN)}</Fact>}
    </>
  );
}

function kindOf({ exit_code }: CommandRun): SymbolKind {
  if (exit_code === null) return "stopped";
  return exit_code === 0 ? "done" : "failed";
}

function outcomeOf(run: RunSummary, { conflicts, files, undoable, overtaken }: TaskResult): [SymbolKind, string] {
  const stage = run.review.offer?.stage;
  if (run.review.isolation && isWorking(run)) return ["running", t.stillWorking];
  if (run.review.isolation?.throwaway) return ["done", t.thrownAway];
  if (conflicts.length > 0) return ["failed", t.conflictsWith(conflicts.length)];
  if (stage?.type === "awaiting") return ["done", undoable ? t.restApplies : t.applies];
  if (stage?.type === "branched" && run.review.pull_request?.route.branch === stage.branch)
    return ["done", t.pushedTo(`${run.review.pull_request.route.remote}/${stage.branch}`)];
  if (stage?.type === "branched") return ["done", t.onBranch(stage.branch, undoable)];
  if (stage?.type === "discarded") return undoable ? ["done", t.restDiscarded] : ["stopped", t.wasDiscarded];
  if (undoable && overtaken.length > 0) return ["warning", t.overtaken(overtaken.length)];
  if (undoable) return ["done", run.review.undone === null ? t.inTree : t.partlyUndone];
  if (run.review.undone !== null) return ["stopped", t.wasUndone];
  if (stage?.type === "accepted") return ["stopped", t.noLongerInTree];
  if (files.length > 0) return ["done", t.files(files.length)];
  return run.files_changed.length > 0 ? ["stopped", t.noneInTree] : ["done", t.noFiles];
}

export function Evidence({ run }: { run: RunSummary }) {
  const query = useLoadedResult(run);
  return (
    <>
      <Proof run={run} />
      <section className="review-evidence card stack" aria-label={t.happened}>
        <h3 className="caption">{t.happened}</h3>
        {query.data ? <Facts run={run} result={query.data} /> : <Pending {...query} />}
      </section>
    </>
  );
}

function Facts({ run, result }: { run: RunSummary; result: TaskResult }) {
  const [showsAll, setShowsAll] = useState(false);
  const earlier = showsAll ? 0 : Math.max(0, result.commands.length - COMMANDS_SHOWN);
  const [kind, words] = outcomeOf(run, result);
  return (
    <>
      {earlier > 0 && (
        <Button variant="chip" onClick={() => setShowsAll(true)}>
          {t.earlierCommands(earlier)}
        </Button>
      )}
      <ul className="stack">
        {result.commands.slice(earlier).map((command) => (
          <Fact key={command.call} kind={kindOf(command)} aside={command.ending}>
            <code title={command.command}>{command.command}</code>
            {command.last_lines && <pre className="review-last-lines verbatim">{command.last_lines}</pre>}
          </Fact>
        ))}
        {result.commands.length === 0 && <Fact kind="none">{t.noCommands}</Fact>}
        <Differences paths={result.unreported} words={t.unreported} />
        <Differences paths={result.unchanged} words={t.unchanged} />
        {result.copy_notes.map((note) => (
          <Fact key={note} kind="warning">
            {note}
          </Fact>
        ))}
        <Fact kind={kind}>{words}</Fact>
        {result.delivered && <Fact kind="done">{t.delivered}</Fact>}
      </ul>
    </>
  );
}
