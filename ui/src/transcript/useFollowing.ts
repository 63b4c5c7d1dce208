import { type RefObject, useEffect, useLayoutEffect } from "react";
import { type Cell, useCell } from "../state/store";

const distanceToEnd = (view: HTMLElement) => view.scrollHeight - view.clientHeight - view.scrollTop;
const isAtEnd = (view: HTMLElement) => distanceToEnd(view) < 2;

/** Keeps a scrolling view at its end while `following` holds. Any move upwards lets go, and reaching the end takes hold. */
export function useFollowing(scroller: RefObject<HTMLElement | null>, following: Cell<boolean>): boolean {
  const isFollowing = useCell(following);

  useLayoutEffect(() => {
    if (isFollowing && scroller.current) scroller.current.scrollTop = scroller.current.scrollHeight;
  });

  useEffect(() => {
    const view = scroller.current;
    if (!view?.firstElementChild) return;
    const listening = new AbortController();
    const options = { passive: true, signal: listening.signal };
    let lastTop = view.scrollTop;

    const resizes = new ResizeObserver(() => {
      if (following.get()) view.scrollTop = view.scrollHeight;
      else if (view.scrollHeight <= view.clientHeight) following.set(true);
      lastTop = view.scrollTop;
    });
    resizes.observe(view);
    resizes.observe(view.firstElementChild);

    function handleScroll(this: HTMLElement) {
      if (isAtEnd(this)) following.set(true);
      else if (this.scrollTop < lastTop) following.set(false);
      lastTop = this.scrollTop;
    }
    // What the user opens grows downwards from where they clicked, instead of pushing that line out of view.
    function handleClick(this: HTMLElement, { target }: MouseEvent) {
      if (!(target instanceof Element && target.closest("[aria-expanded=false]:not([aria-haspopup])"))) return;
      following.set(false);
      requestAnimationFrame(() => requestAnimationFrame(() => following.set(isAtEnd(this))));
    }
    view.addEventListener("scroll", handleScroll, options);
    view.addEventListener("click", handleClick, options);
    return () => {
      resizes.disconnect();
      listening.abort();
    };
  }, [scroller, following]);

  return isFollowing;
}
