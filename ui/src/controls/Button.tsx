import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

export interface ButtonProps extends ComponentProps<"button"> {
  variant?: "normal" | "primary" | "danger" | "quiet" | "chip";
}

/** With `aria-pressed` it is drawn as a toggle. */
export function Button({ variant = "normal", className = "", ...props }: ButtonProps) {
  return <button type="button" className={`button button-${variant} ${className}`} {...props} />;
}

export function IconButton({ icon: Icon, label, ...props }: ButtonProps & { icon: LucideIcon; label: string }) {
  return (
    <Button variant="quiet" aria-label={label} title={label} {...props}>
      <Icon />
    </Button>
  );
}
