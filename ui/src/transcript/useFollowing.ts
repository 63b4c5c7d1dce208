import { type RefObject, useEffect, useEffectEvent, useLayoutEffect, useRef } from "react";
import { type Cell, useCell } from "../state/store";

const distanceToEnd = (view: HTMLElement) => view.scrollHeight - view.clientHeight - view.scrollTop;
const isAtEnd = (view: HTMLElement) => distanceToEnd(view) < 2;

/** Keeps a scrolling view at its end while `following` holds. Any move upwards lets go, and reaching the end takes hold. */
export function useFollowing(scroller: RefObject<HTMLElement | null>, following: Cell<boolean>): boolean {
  const isFollowing = useCell(following);

  const lastTop = useRef(0);

  function keepUp() {
    const view = scroller.current;
    if (!view) return;
    if (following.get()) view.scrollTop = view.scrollHeight;
    else if (view.scrollHeight <= view.clientHeight) following.set(true);
    lastTop.current = view.scrollTop;
  }
  useLayoutEffect(keepUp);
  const handleResize = useEffectEvent(keepUp);

  useEffect(() => {
    const view = scroller.current;
    if (!view) return;
    const listening = new AbortController();
    const options = { passive: true, signal: listening.signal };
    const resizes = new ResizeObserver(() => handleResize());
    resizes.observe(view);

    function handleScroll(this: HTMLElement, { target }: Event) {
      if (target !== this) return;
      if (isAtEnd(this)) following.set(true);
      else if (this.scrollTop < lastTop.current) following.set(false);
      lastTop.current = this.scrollTop;
    }
    // What the user opens grows downwards from where they clicked, instead of pushing that line out of view.
    function handleClick(this: HTMLElement, { target }: MouseEvent) {
      if (!(target instanceof Element && target.closest("[aria-expanded=false]:not([aria-haspopup])"))) return;
      following.set(false);
      requestAnimationFrame(() => requestAnimationFrame(() => following.set(isAtEnd(this))));
    }
    // Before the list's own listener, whose redraw would otherwise pull the view back down.
    view.addEventListener("scroll", handleScroll, { ...options, capture: true });
    view.addEventListener("click", handleClick, options);
    return () => {
      resizes.disconnect();
      listening.abort();
    };
  }, [scroller, following]);

  return isFollowing;
}
