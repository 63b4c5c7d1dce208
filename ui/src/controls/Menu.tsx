import { Check } from "lucide-react";
import { type KeyboardEvent, useLayoutEffect, useRef, useState } from "react";
import { Button, type ButtonProps } from "./Button";
import { stepInList } from "./keys";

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

const MARGIN = 6;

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

function MenuList({ anchor, items, onClose }: { anchor: HTMLElement; items: MenuItem[]; onClose: () => void }) {
  const layer = useRef<HTMLDialogElement>(null);

  useLayoutEffect(() => {
    const list = layer.current;
    if (!list) return;
    list.showModal();
    const from = anchor.getBoundingClientRect();
    const fitsBelow = from.bottom + list.offsetHeight + 2 * MARGIN < innerHeight;
    const top = fitsBelow ? from.bottom + MARGIN : from.top - list.offsetHeight - MARGIN;
    list.style.top = `${Math.max(MARGIN, top)}px`;
    list.style.left = `${Math.min(from.left, innerWidth - list.offsetWidth - MARGIN)}px`;
    list.querySelector<HTMLElement>("[aria-checked=true]")?.focus();
  }, [anchor]);

  function close() {
    layer.current?.close();
    anchor.focus();
    onClose();
  }

  function handleKey(event: KeyboardEvent<HTMLElement>) {
    event.stopPropagation();
    const buttons = [...event.currentTarget.querySelectorAll("button")];
    const next = stepInList(event.key, buttons.indexOf(event.target as HTMLButtonElement), buttons.length);
    if (next !== undefined) buttons[next]?.focus();
    else if (event.key === "Tab" || event.key === "Escape") close();
    else return;
    event.preventDefault();
  }

  return (
    <dialog
      ref={layer}
      className="menu"
      onKeyDown={handleKey}
      onClick={(event) => {
        event.stopPropagation();
        if (event.target === event.currentTarget) close();
      }}
    >
      <div role="menu">
        {items.map((item) => (
          <button
            key={`${item.label}\n${item.detail}`}
            type="button"
            {...(item.checked === undefined
              ? { role: "menuitem" }
              : { role: "menuitemradio", "aria-checked": item.checked })}
            className={`item row ${item.danger ? "bad" : ""}`}
            data-separated={item.separated}
            onClick={() => {
              close();
              item.onSelect();
            }}
          >
            <span className="grow column">
              <span className="truncate">{item.label}</span>
              {item.detail && <span className="meta truncate">{item.detail}</span>}
            </span>
            {item.checked && <Check className="good" />}
          </button>
        ))}
      </div>
    </dialog>
  );
}
