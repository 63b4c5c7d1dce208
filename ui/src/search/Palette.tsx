import { Search } from "lucide-react";
import { Fragment, type KeyboardEvent, useEffect, useId, useLayoutEffect, useRef, useState } from "react";
import { isComposing, isShortcut, isSubmitKey } from "../controls/keys";
import { historyCommand } from "../engine/client";
import { useCatchingUp } from "../engine/useCatchingUp";
import { useQuery } from "../engine/useQuery";
import type { ExcerptPiece } from "../protocol";
import { attempt } from "../state/toasts";
import { type Choice, choicesFor } from "./choices";
import { t } from "./strings";
import "./search.css";

const HITS = 50;

export default function Palette({ onClose }: { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const [text, setText] = useState("");
  const [index, setIndex] = useState(0);
  /** Enter came before the hits for the last key did. */
  const [entered, setEntered] = useState(false);

  // One key for all texts keeps the last hits on screen while the next ones load.
  const search = useQuery("search", async () => ({
    text,
    ...(await historyCommand("Search", { query: text, limit: HITS })),
  }));
  const { data, error, reload } = search;
  useCatchingUp(search);
  useEffect(() => {
    if (text) reload();
  }, [text, reload]);

  const choices = choicesFor(text, data?.hits ?? []);
  const current = Math.min(index, choices.length - 1);
  const chosen = choices[current];
  const isFresh = data?.text === text || text === "";

  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  useEffect(() => {
    document.getElementById(id + current)?.scrollIntoView({ block: "nearest" });
  }, [id, current]);
  useEffect(() => {
    if (!entered || !(isFresh || (chosen && !chosen.hit))) return;
    setEntered(false);
    if (chosen) choose(chosen);
  });

  function choose({ onSelect }: Choice) {
    // Closing gives the focus back, which must come before the choice moves it.
    dialog.current?.close();
    onClose();
    void attempt(Promise.resolve().then(onSelect));
  }

  function handleKey(event: KeyboardEvent) {
    event.stopPropagation();
    if (isComposing(event)) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setIndex((current + step + choices.length) % (choices.length || 1));
    else if (isSubmitKey(event)) setEntered(true);
    else if (event.key === "Escape" || isShortcut(event, "k")) onClose();
    else return;
    event.preventDefault();
  }

  function status() {
    if (data?.unindexed) return t.indexing(data.unindexed);
    if (choices.length === 0) return isFresh ? t.nothingFound : t.searching;
    return text && data?.has_more ? t.hasMore : t.keys;
  }

  return (
    <dialog
      ref={dialog}
      className="dialog search-palette"
      aria-label={t.search}
      onKeyDown={handleKey}
      onCancel={onClose}
      onMouseDown={(event) => event.target === dialog.current && onClose()}
    >
      <div className="search-palette-field row">
        <Search className="dim" />
        <input
          className="grow"
          role="combobox"
          aria-label={t.search}
          aria-expanded
          aria-controls={id}
          aria-activedescendant={chosen && id + current}
          placeholder={t.searchHint}
          spellCheck={false}
          value={text}
          onChange={({ target }) => {
            setText(target.value);
            setIndex(0);
            setEntered(false);
          }}
        />
      </div>
      <div id={id} className="search-choices scroll" role="listbox" aria-label={t.results} aria-busy={!isFresh}>
        {choices.map((choice, at) => {
          const option = {
            id: id + at,
            role: "option",
            "aria-selected": at === current,
            onClick: () => choose(choice),
          };
          return (
            <Fragment key={option.id}>
              {choice.section !== choices[at - 1]?.section && (
                <div className="caption" aria-hidden>
                  {choice.section}
                </div>
              )}
              <div className="item" {...option}>
                <ChoiceText choice={choice} />
              </div>
            </Fragment>
          );
        })}
      </div>
      <output className={`search-palette-foot meta verbatim ${error ? "bad" : ""}`}>{error ?? status()}</output>
    </dialog>
  );
}

function ChoiceText({ choice: { label, detail, hit } }: { choice: Choice }) {
  const isTitle = hit?.source.type === "title";
  return (
    <>
      <div className="row">
        <span className="grow truncate">{isTitle ? <Excerpt pieces={hit.excerpt} /> : label}</span>
        <span className="meta truncate">{detail}</span>
      </div>
      {hit && !isTitle && (
        <div className="dim truncate">
          <Excerpt pieces={hit.excerpt} />
        </div>
      )}
    </>
  );
}

function Excerpt({ pieces }: { pieces: ExcerptPiece[] }) {
  return pieces.map(({ text, matched }, index) => (matched ? <mark key={index}>{text}</mark> : text));
}
