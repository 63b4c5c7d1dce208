import { useState } from "react";
import { Button } from "../controls/Button";
import { Checkbox, Field, Input, TextArea } from "../controls/Field";
import { FormDialog } from "../controls/FormDialog";
import { useBusy } from "../controls/useBusy";
import { reviewCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import { OverlapNotes } from "../overlaps/Overlaps";
import type { FilePick, RunSummary } from "../protocol";
import { PullRequestCard } from "../pullRequests/PullRequestCard";
import { awaitsReview, isWorking } from "../state/runs";
import { attempt } from "../state/toasts";
import { branch, commit, examine } from "./decisions";
import { FileList } from "./FileList";
import { Rebuilds } from "./Rebuilds";
import { leftOuts, picksOf, setComments, useComments, useLeftOut, useResult } from "./state";
import { t } from "./strings";

export function Detail({ run }: { run: RunSummary }) {
  const result = useResult(run.id);
  const leftOut = useLeftOut(run.id);
  const comments = useComments(run.id);
  const [keeping, setKeeping] = useState<"commit" | "branch">();
  const { busy, run: work } = useBusy();
  if (!result) return null;
  if (result.files.length === 0) return <Rebuilds run={run.id} rebuilds={result.rebuilds} />;

  const isOpen = awaitsReview(run) && !isWorking(run);
  const picks = picksOf(result.files, leftOut);
  const stage = run.review.offer?.stage.type;
  const isPartial = result.accepted.length > 0;
  const overtaken = { paths: result.overtaken, text: t.changedSince };
  const rest = stage === "discarded" || stage === "branched" ? t.parts[stage] : t.parts.awaiting;
  return (
    <>
      <PullRequestCard run={run} />
      <OverlapNotes run={run} />
      <Rebuilds run={run.id} rebuilds={result.rebuilds} />
      <FileList
        files={result.files}
        heading={isPartial ? rest : undefined}
        warning={isPartial ? undefined : overtaken}
        conflicts={result.conflicts}
        picking={isOpen ? { leftOut, onChange: (changed) => leftOuts.set(run.id, changed) } : undefined}
        commenting={{ comments, onChange: (changed) => setComments(run.id, changed) }}
      >
        {!isWorking(run) &&
          !run.review.isolation?.throwaway &&
          Object.entries(t.examine).map(([agent, label]) => (
            <Button key={agent} variant="chip" disabled={busy} onClick={() => work(() => attempt(examine(run, agent)))}>
              {label}
            </Button>
          ))}
        {isOpen && (
          <>
            <Button variant="chip" disabled={picks.length === 0} onClick={() => setKeeping("commit")}>
              {t.commitAction}
            </Button>
            <Button variant="chip" onClick={() => setKeeping("branch")}>
              {t.branchAction}
            </Button>
          </>
        )}
      </FileList>
      {isPartial && <FileList files={result.accepted} heading={t.parts.accepted} warning={overtaken} />}
      {keeping && (
        <KeepDialog
          run={run}
          ownMessages={result.commit_messages}
          picks={keeping === "commit" ? picks : undefined}
          onClose={() => setKeeping(undefined)}
        />
      )}
    </>
  );
}

interface KeepProps {
  run: RunSummary;
  /** Those of the agent's commits. */
  ownMessages: string;
  picks?: FilePick[];
  onClose: () => void;
}

/** Commits the `picks`, or without them makes a branch. */
function KeepDialog({ run, ownMessages, picks, onClose }: KeepProps) {
  const [message, setMessage] = useState(`${run.description}\n\n${ownMessages}`.trim());
  const words = run.description.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [run.id];
  const [name, setName] = useState(`banyan/${words.slice(0, 6).join("-")}`);
  const { data: hooks = [] } = useQuery(run.id, () => reviewCommand("CommitHooks", { run: run.id }));
  const [runsHooks, setRunsHooks] = useState(true);
  const choice = hooks.length > 0 ? runsHooks : undefined;
  const keep = () => (picks ? commit(run, picks, message, choice) : branch(run, name, message, choice));
  return (
    <FormDialog
      title={picks ? t.commitTitle(picks.length) : t.branchTitle}
      action={picks ? t.commit : t.createBranch}
      onSubmit={message.trim() ? keep : undefined}
      onClose={onClose}
    >
      <p className="dim">{picks ? t.commitHelp : t.branchHelp}</p>
      {picks && run.review.offer?.partly_accepted && <p className="ask">{t.acceptedNotCommitted}</p>}
      {!picks && (
        <Field label={t.branchName}>
          <Input value={name} onChange={(event) => setName(event.target.value)} />
        </Field>
      )}
      <Field label={t.message}>
        <TextArea rows={ownMessages ? 8 : 3} value={message} onChange={(event) => setMessage(event.target.value)} />
      </Field>
      {hooks.length > 0 && (
        <>
          <Checkbox checked={runsHooks} onChange={setRunsHooks}>
            {t.runHooks(hooks)}
          </Checkbox>
          <p className="dim">{t.hooksHelp}</p>
        </>
      )}
    </FormDialog>
  );
}
