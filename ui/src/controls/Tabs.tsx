import type { KeyboardEvent, ReactNode } from "react";
import { stepInList } from "./keys";

interface TabsProps<Id> {
  label: string;
  tabs: { id: Id; label: ReactNode }[];
  selected: Id;
  onSelect: (id: Id) => void;
}

export function Tabs<Id extends string>({ label, tabs, selected, onSelect }: TabsProps<Id>) {
  function handleKey(event: KeyboardEvent<HTMLElement>) {
    const key = { ArrowRight: "ArrowDown", ArrowLeft: "ArrowUp" }[event.key] ?? event.key;
    const index = tabs.findIndex((tab) => tab.id === selected);
    const next = stepInList(key, index, tabs.length) ?? -1;
    const tab = tabs[next];
    if (!tab) return;
    event.currentTarget.querySelectorAll("button")[next]?.focus();
    onSelect(tab.id);
  }

  return (
    <div className="tabs" role="tablist" aria-label={label} onKeyDown={handleKey}>
      {tabs.map((tab) => (
        <button
          key={tab.id}
          type="button"
          role="tab"
          className="item"
          aria-selected={tab.id === selected}
          tabIndex={tab.id === selected ? 0 : -1}
          onClick={() => onSelect(tab.id)}
        >
          {tab.label}
        </button>
      ))}
    </div>
  );
}
