import type { ReactNode } from "react";

export function Chip({
  tone,
  title,
  children,
}: {
  tone?: "good" | "ask" | "bad";
  title?: string;
  children: ReactNode;
}) {
  return (
    <span className={`chip truncate ${tone ?? "dim"}`} title={title}>
      {children}
    </span>
  );
}
