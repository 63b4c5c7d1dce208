import { elementScroll } from "@tanstack/react-virtual";
import { type RefObject, useEffect, useEffectEvent, useLayoutEffect } from "react";
import { type Cell, useCell } from "../state/store";

/** Where each view was last put or seen. A position above that is the user's doing. */
const lastSeen = new WeakMap<Element, { top: number; height: number; length: number }>();

function remember(view: Element) {
  lastSeen.set(view, { top: view.scrollTop, height: view.clientHeight, length: view.scrollHeight });
}

const isAtEnd = (view: Element) => view.scrollHeight - view.clientHeight - view.scrollTop < 2;

function hasMovedUp(view: Element): boolean {
  const last = lastSeen.get(view);
  // A view that changes height moves by itself, by any distance: it may have had other heights in between.
  if (!last || isAtEnd(view) || view.clientHeight !== last.height) return false;
  const rounding = view.scrollHeight === last.length ? 0 : 2;
  return view.scrollTop < last.top - rounding;
}

/** The list's `scrollToFn`, so that its own corrections are not taken for the user's scrolling. */
export const scrollAsList: typeof elementScroll = (offset, options, list) => {
  elementScroll(offset, options, list);
  if (list.scrollElement) remember(list.scrollElement);
};

/** Keeps a view at its end while `following` holds. Any move upwards lets go, and reaching the end takes hold. */
export function useFollowing(scroller: RefObject<HTMLElement | null>, following: Cell<boolean>): boolean {
  const isFollowing = useCell(following);

  function keepUp() {
    const view = scroller.current;
    if (!view) return;
    // A redraw can come between the user's scroll and its event.
    if (hasMovedUp(view)) following.set(false);
    else if (following.get()) view.scrollTop = view.scrollHeight;
    else if (view.scrollHeight <= view.clientHeight) following.set(true);
    remember(view);
  }
  useLayoutEffect(keepUp);
  const handleResize = useEffectEvent(keepUp);

  useEffect(() => {
    const view = scroller.current;
    if (!view) return;
    const listening = new AbortController();
    const resizes = new ResizeObserver(() => handleResize());
    resizes.observe(view);

    function handleScroll(this: HTMLElement, { target }: Event) {
      if (target !== this) return;
      if (isAtEnd(this)) following.set(true);
      else if (hasMovedUp(this)) following.set(false);
      remember(this);
    }
    // What the user opens grows downwards from where they clicked, instead of pushing that line out of view.
    function handleClick(this: HTMLElement, { target }: MouseEvent) {
      if (!(target instanceof Element && target.closest("[aria-expanded=false]:not([aria-haspopup])"))) return;
      following.set(false);
      requestAnimationFrame(() => requestAnimationFrame(() => following.set(isAtEnd(this))));
    }
    // Captured, to come before the list's own listeners.
    const options = { capture: true, passive: true, signal: listening.signal };
    view.addEventListener("scroll", handleScroll, options);
    view.addEventListener("click", handleClick, options);
    return () => {
      resizes.disconnect();
      listening.abort();
    };
  }, [scroller, following]);

  return isFollowing;
}
