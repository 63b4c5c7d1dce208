import {
  autoUpdate,
  flip,
  offset,
  shift,
  useFloating,
  useInteractions,
  useListNavigation,
  useTypeahead,
} from "@floating-ui/react";
import { Check } from "lucide-react";
import { type KeyboardEvent, type MouseEvent, useLayoutEffect, useRef, useState } from "react";
import type { MenuItem } from "./Menu";

const MARGIN = 6;
const MIDDLEWARE = [offset(MARGIN), flip({ padding: MARGIN }), shift({ padding: MARGIN, crossAxis: true })];

interface MenuListProps {
  anchor: HTMLElement;
  items: MenuItem[];
  onClose: () => void;
}

/** It is a modal dialog, which lies above any other and keeps clicks and keys from the rest of the window. */
export default function MenuList({ anchor, items, onClose }: MenuListProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const buttons = useRef<(HTMLElement | null)[]>([]);
  const labels = useRef<string[]>([]);
  labels.current = items.map(({ label }) => label);
  const [activeIndex, setActiveIndex] = useState<number | null>(() =>
    Math.max(
      0,
      items.findIndex(({ checked }) => checked),
    ),
  );
  const { refs, floatingStyles, context } = useFloating({
    open: true,
    elements: { reference: anchor },
    placement: "bottom-start",
    strategy: "fixed",
    middleware: MIDDLEWARE,
    whileElementsMounted: autoUpdate,
  });
  const { getFloatingProps, getItemProps } = useInteractions([
    useListNavigation(context, { listRef: buttons, activeIndex, onNavigate: setActiveIndex, focusItemOnHover: false }),
    useTypeahead(context, { listRef: labels, activeIndex, onMatch: setActiveIndex }),
  ]);

  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("[aria-checked=true]")?.focus();
    refs.setFloating(dialog.current);
  }, [refs]);

  function close() {
    dialog.current?.close();
    anchor.focus();
    onClose();
  }

  function handleKey(event: KeyboardEvent) {
    event.stopPropagation();
    if (event.key !== "Tab" && event.key !== "Escape") return;
    event.preventDefault();
    close();
  }

  function handleClick(event: MouseEvent) {
    event.stopPropagation();
    if (event.target === event.currentTarget) close();
  }

  return (
    <dialog ref={dialog} className="menu" style={floatingStyles} onKeyDown={handleKey} onClick={handleClick}>
      <div role="menu" {...getFloatingProps()}>
        {items.map((item, index) => (
          <button
            key={`${item.label}\n${item.detail}`}
            ref={(button) => {
              buttons.current[index] = button;
            }}
            type="button"
            {...(item.checked === undefined
              ? { role: "menuitem" }
              : { role: "menuitemradio", "aria-checked": item.checked })}
            className={`item row ${item.danger ? "bad" : ""}`}
            data-separated={item.separated}
            {...getItemProps({
              onClick() {
                close();
                item.onSelect();
              },
            })}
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
