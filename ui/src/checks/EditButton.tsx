import { lazy, useState } from "react";
import { Button, type ButtonProps } from "../controls/Button";

const CommandsDialog = lazy(async () => ({ default: (await import("./Commands")).CommandsDialog }));

/** Opens the project's list of checks. */
export function EditChecksButton({ project, ...button }: ButtonProps & { project: string }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button variant="quiet" onClick={() => setOpen(true)} {...button} />
      {isOpen && <CommandsDialog project={project} onClose={() => setOpen(false)} />}
    </>
  );
}
