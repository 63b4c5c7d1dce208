import { elementScroll } from "@tanstack/react-virtual";
import { type RefObject, useEffect, useEffectEvent, useLayoutEffect } from "react";
import { type Cell, useCell } from "../state/store";

/** Where each view was last put or seen. A position above that is the user's doing. */
const lastSeen = new WeakMap<Element, { top: number; height: number; length: number }>();

/** How long smooth scrolling may take to get a view moving. */
const SMOOTH_SCROLL_MILLIS = 250;
const UP_KEYS = new Set(["ArrowUp", "PageUp", "Home"]);

function remember(view: Element) {
  lastSeen.set(view, { top: view.scrollTop, height: view.clientHeight, length: view.scrollHeight });
}

const isAtEnd = (view: Element) => view.scrollHeight - view.clientHeight - view.scrollTop < 2;

function hasMovedUp(view: Element): boolean {
  const last = lastSeen.get(view);
  if (!last || isAtEnd(view)) return false;
  if (view.clientHeight === last.height && view.scrollHeight === last.length) return view.scrollTop < last.top;
  // A new layout moves the view by itself, and by more than its sizes tell: it may have had others in between.
  const drift = Math.max(0, view.clientHeight - last.height) + view.clientHeight / 2;
  return view.scrollTop < last.top - drift;
}

/** The list's `scrollToFn`, so that its own corrections are not taken for the user's scrolling. */
export const scrollAsList: typeof elementScroll = (offset, options, list) => {
  elementScroll(offset, options, list);
  if (list.scrollElement) remember(list.scrollElement);
};

/** Keeps a view at its end while `following` holds. Any move upwards lets go, and reaching the end takes hold. */
export function useFollowing(scroller: RefObject<HTMLElement | null>, following: Cell<boolean>): boolean {
  const isFollowing = useCell(following);

  function stayAtEnd() {
    const view = scroller.current;
    if (!view) return;
    // A redraw can come between the user's scroll and its event.
    if (hasMovedUp(view)) following.set(false);
    else if (following.get()) view.scrollTop = view.scrollHeight;
    else if (view.scrollHeight <= view.clientHeight) following.set(true);
    remember(view);
  }
  useLayoutEffect(stayAtEnd);
  const handleResize = useEffectEvent(stayAtEnd);

  useEffect(() => {
    const view = scroller.current;
    if (!view) return;
    const listening = new AbortController();
    const resizes = new ResizeObserver(() => handleResize());
    resizes.observe(view);

    // This cannot wait for the view to move: keeping up with new text would cancel the scrolling before it began.
    let scrolling: ReturnType<typeof setTimeout> | undefined;
    const stopFollowing = () => {
      if (!following.get() || view.scrollTop === 0) return;
      following.set(false);
      scrolling = setTimeout(() => {
        scrolling = undefined;
        if (isAtEnd(view)) following.set(true);
      }, SMOOTH_SCROLL_MILLIS);
    };
    function handleScroll(this: HTMLElement, { target }: Event) {
      if (target !== this) return;
      if (isAtEnd(this) && scrolling === undefined) following.set(true);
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
    view.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && stopFollowing(), options);
    view.addEventListener("keydown", ({ key }) => UP_KEYS.has(key) && stopFollowing(), options);
    return () => {
      clearTimeout(scrolling);
      resizes.disconnect();
      listening.abort();
    };
  }, [scroller, following]);

  return isFollowing;
}
