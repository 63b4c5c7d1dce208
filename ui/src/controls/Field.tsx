import { ChevronDown } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

/** Labels the one control inside it. */
export function Field(props: { label: string; hint?: ReactNode; error?: string; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label className="field">
      <span className="caption">{props.label}</span>
      {props.children}
      {props.hint && <span className="field-hint">{props.hint}</span>}
      {props.error && (
        <span className="field-hint bad" role="alert">
          {props.error}
        </span>
      )}
    </label>
  );
}

export function Input({ className = "", ...props }: ComponentProps<"input">) {
  return <input className={`input ${className}`} spellCheck={false} {...props} />;
}

export function TextArea({ className = "", ...props }: ComponentProps<"textarea">) {
  return <textarea className={`input ${className}`} {...props} />;
}

interface SelectProps<Value> extends Omit<ComponentProps<"select">, "value" | "onChange"> {
  value: Value;
  options: { value: Value; label: string }[];
  onChange: (value: Value) => void;
}

export function Select<Value extends string>({ options, onChange, ...props }: SelectProps<Value>) {
  return (
    <span className="select">
      <select className="input" onChange={(event) => onChange(event.target.value as Value)} {...props}>
        {options.map((option) => (
          <option key={option.value} value={option.value}>
            {option.label}
          </option>
        ))}
      </select>
      <ChevronDown />
    </span>
  );
}

interface CheckboxProps extends Omit<ComponentProps<"input">, "onChange"> {
  onChange: (checked: boolean) => void;
}

/** Its children are its label. Pass `type="radio"` for one of several. */
export function Checkbox({ children, onChange, ...props }: CheckboxProps) {
  return (
    <label className="checkbox">
      <input type="checkbox" onChange={(event) => onChange(event.target.checked)} {...props} />
      <span className="grow">{children}</span>
    </label>
  );
}
