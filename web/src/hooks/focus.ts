import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** Gives a view's main element the keyboard as it appears, unless a control is in use. */
export function useFirstFocus(element: RefObject<HTMLElement>, wanted = true) {
  useLayoutEffect(() => {
    if (wanted && document.activeElement?.matches("body, a"))
      element.current?.focus({ preventScroll: true });
  }, [element, wanted]);
}

/** Hands the keyboard from a field to the view, where single keys are commands again. */
export function leaveField(field: HTMLElement) {
  if (field.closest("dialog")) return;
  field.blur();
  document
    .querySelector<HTMLElement>(".view :is([role=tree], .flame)")
    ?.focus({ preventScroll: true });
}
