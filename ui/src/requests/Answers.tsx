import type { ReactNode } from "react";
import { Button } from "../controls/Button";
import { Input } from "../controls/Field";
import { isComposing, isSubmitKey } from "../controls/keys";
import type { Answer, RunSummary } from "../protocol";
import { Cell, useCell } from "../state/store";
import { common } from "../text/strings";
import { useAnswerDraft } from "./drafts";

export interface CardProps<Ask> {
  /** Names the request across views, so that a half-written answer is found in each. */
  id: string;
  run: RunSummary;
  ask: Ask;
  answer: (answer: Answer) => void;
}

interface AnswersProps {
  id: string;
  refusal: { open: string; send: string; hint: string };
  onRefuse: (note: string) => void;
  /** The buttons that agree. */
  children: ReactNode;
}

const PAUSE_MILLIS = 400;
const isPaused = new Cell(false);
let pause: ReturnType<typeof setTimeout> | undefined;

/** The next request takes over from an answered one, and a key that is struck twice must not answer it unseen. */
export function pauseAnswers() {
  isPaused.set(true);
  clearTimeout(pause);
  pause = setTimeout(() => isPaused.set(false), PAUSE_MILLIS);
}

/** A request's buttons. The last one refuses, after a chance to say why. */
export function Answers({ id, refusal, onRefuse, children }: AnswersProps) {
  const [{ note }, change] = useAnswerDraft(id);
  const setNote = (note: string | undefined) => change({ note });
  const disabled = useCell(isPaused);
  if (note === undefined) {
    return (
      <fieldset className="row wrap" disabled={disabled}>
        {children}
        <Button aria-keyshortcuts="n" onClick={() => setNote("")}>
          {refusal.open}
        </Button>
      </fieldset>
    );
  }

  function cancel(from: HTMLElement) {
    from.closest<HTMLElement>(".request")?.focus();
    setNote(undefined);
  }

  return (
    <div className="row">
      <Input
        autoFocus
        aria-label={refusal.hint}
        placeholder={refusal.hint}
        value={note}
        onChange={(event) => setNote(event.target.value)}
        onKeyDown={(event) => {
          if (event.key === "Escape" && !isComposing(event)) cancel(event.currentTarget);
          if (!isSubmitKey(event)) return;
          // Answering moves the focus to the composer, where the key would start a new line.
          event.preventDefault();
          onRefuse(note);
        }}
      />
      <Button variant="danger" onClick={() => onRefuse(note)}>
        {refusal.send}
      </Button>
      <Button onClick={(event) => cancel(event.currentTarget)}>{common.cancel}</Button>
    </div>
  );
}
