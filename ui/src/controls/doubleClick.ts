const CONTROLS = "button, a, label, select, summary, [role=option], [role=treeitem]";

/**
 * The first click of a double click may remove a row or open a dialog. The second is then dropped, because it would land
 * on a control that the user has not seen. The system decides what counts as a double click.
 */
export function guardDoubleClicks() {
  let first: { control: Element | null; text?: string } = { control: null };

  function handle(event: MouseEvent) {
    const control = event.target instanceof Element ? event.target.closest(CONTROLS) : null;
    const text = control?.textContent;
    if (event.detail <= 1) {
      if (event.type === "mousedown") first = { control, text };
    } else if (control !== first.control || text !== first.text) {
      event.preventDefault();
      event.stopPropagation();
    }
  }

  for (const type of ["mousedown", "click"] as const) addEventListener(type, handle, { capture: true });
}
