import { type ComponentProps, type ReactNode, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import { notify } from "../state/toasts";
import { common } from "../text/strings";
import { Input } from "./Field";
import { isSubmitKey } from "./keys";

export function Group({ title, action, children }: { title: string; action?: ReactNode; children: ReactNode }) {
  return (
    <section className="stack" aria-label={title}>
      <div className="row">
        <h2 className="caption grow">{title}</h2>
        {action}
      </div>
      <div className="card rows">{children}</div>
    </section>
  );
}

/** Labels the one control inside it. */
export function Setting({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label className="row setting">
      <span className="grow column">
        {label}
        {hint && <span className="field-hint">{hint}</span>}
      </span>
      {children}
    </label>
  );
}

interface SavedInputProps extends Omit<ComponentProps<"input">, "value"> {
  value: string;
  onSave: (text: string) => Promise<boolean>;
}

/** Saves on Enter, on losing the focus and on leaving the page. Text that is refused stays, marked, to be corrected. */
export function SavedInput({ value, onSave, ...props }: SavedInputProps) {
  const [typed, setTyped] = useState<string>();
  const [refused, setRefused] = useState(false);

  async function save(input: HTMLInputElement) {
    if (typed === undefined || refused) return;
    if (!input.reportValidity() || !(await onSave(typed.trim()))) return setRefused(true);
    setTyped((now) => (now === typed ? undefined : now));
  }

  // A field that is taken off the page with the focus in it gets no blur event.
  const field = useRef<HTMLInputElement>(null);
  const leave = useEffectEvent((input: HTMLInputElement) => {
    if (typed === undefined || refused) return;
    if (input.checkValidity()) void onSave(typed.trim());
    else notify({ text: common.notSaved(input.validationMessage), isError: true });
  });
  useLayoutEffect(() => {
    const input = field.current;
    return () => void (input && leave(input));
  }, []);

  return (
    <Input
      {...props}
      ref={field}
      value={typed ?? value}
      aria-invalid={refused}
      onChange={({ target }) => {
        setTyped(target.value);
        setRefused(false);
      }}
      onBlur={({ target }) => save(target)}
      onKeyDown={(event) => isSubmitKey(event) && save(event.currentTarget)}
    />
  );
}

interface SavedNumberProps extends Omit<SavedInputProps, "value" | "onSave"> {
  value: number | null;
  onSave: (value: number | null) => Promise<boolean>;
}

const LARGEST = 2 ** 32 - 1;

export function SavedNumber({ value, onSave, ...props }: SavedNumberProps) {
  return (
    <SavedInput
      type="number"
      min={0}
      max={LARGEST}
      {...props}
      value={String(value ?? "")}
      onSave={(text) => onSave(numberOrNull(text))}
    />
  );
}

export function numberOrNull(text: string): number | null {
  return text === "" ? null : Number(text);
}
