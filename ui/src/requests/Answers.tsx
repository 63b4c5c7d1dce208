import type { ReactNode } from "react";
import { Button } from "../controls/Button";
import { Input } from "../controls/Field";
import { isComposing, isSubmitKey } from "../controls/keys";
import type { Answer, RunSummary } from "../protocol";
import { keptState } from "../state/kept";
import { common } from "../text/strings";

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

const useNote = keptState<string | null>();

/** A request's buttons. The last one refuses, after a chance to say why. */
export function Answers({ id, refusal, onRefuse, children }: AnswersProps) {
  const [note, setNote] = useNote(id, null);
  if (note === null) {
    return (
      <div className="row wrap">
        {children}
        <Button aria-keyshortcuts="n" onClick={() => setNote("")}>
          {refusal.open}
        </Button>
      </div>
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
