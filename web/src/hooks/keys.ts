import { useLayoutEffect } from "preact/hooks";

export type KeyActions = Record<string, (() => void) | undefined>;

/** Runs the action for the event's key, unless the key is meant for a field or the browser. */
export function handleKey(event: KeyboardEvent, actions: KeyActions) {
  const typing = (event.target as Element).matches("input:not([type=checkbox]), textarea, select");
  const action = actions[event.key];
  if (!action || typing || event.defaultPrevented) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

/** Keys that work wherever the focus is. */
export function useKeys(actions: KeyActions) {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      // A held Escape has closed its dialog already.
      if (event.key === "Escape" && event.repeat) return;
      if (!document.querySelector("dialog[open]")) handleKey(event, actions);
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
