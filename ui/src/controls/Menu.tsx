import { lazy, useState } from "react";
import { Button, type ButtonProps } from "./Button";

export interface MenuItem {
  label: string;
  detail?: string;
  /** Makes it one of a set of choices. */
  checked?: boolean;
  danger?: boolean;
  /** Draws a line above it. */
  separated?: boolean;
  onSelect: () => void;
}

// The list brings a library that the first screen does not need.
const MenuList = lazy(() => import("./MenuList"));

/** A button, with the children as its face, that opens a list of actions or choices. */
export function Menu({ items, ...button }: ButtonProps & { items: MenuItem[] }) {
  const [anchor, setAnchor] = useState<HTMLElement>();
  return (
    <>
      <Button
        aria-haspopup="menu"
        aria-expanded={anchor !== undefined}
        onClick={(event) => setAnchor(event.currentTarget)}
        {...button}
      />
      {anchor && <MenuList anchor={anchor} items={items} onClose={() => setAnchor(undefined)} />}
    </>
  );
}
