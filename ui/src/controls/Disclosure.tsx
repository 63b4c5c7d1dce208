import { ChevronRight } from "lucide-react";
import type { ComponentProps } from "react";

/** A whole line that opens and closes what follows it. */
export function Disclosure({ open, className = "", children, ...props }: ComponentProps<"button"> & { open: boolean }) {
  return (
    <button type="button" className={`disclosure row ${className}`} aria-expanded={open} {...props}>
      <ChevronRight />
      {children}
    </button>
  );
}
