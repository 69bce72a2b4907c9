import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { changedRoute } from "../logic/navigation";
import { type Change, fragmentOf, parseRoute, type Route } from "../logic/route";

let fragment = location.hash;
/** The fragment in the address bar, which replaceRoute changes only after a pause. */
let saved = fragment;
let historyTimer: number | undefined;

function setFragment(next: string) {
  clearTimeout(historyTimer);
  fragment = next;
  dispatchEvent(new Event("routechange"));
}

function saveFragment() {
  // A link or Back may have changed the address already, with its event still to come.
  if (saved === fragment || saved !== location.hash) return;
  history.replaceState(null, "", fragment || "#");
  saved = location.hash;
}

addEventListener("hashchange", () => {
  saved = location.hash;
  setFragment(saved);
});

// The click may follow a link, and Back must then return to the present state.
addEventListener("click", saveFragment, true);

/** The link to the present state with these changes. */
export const linkTo = (change: Change) => fragmentOf(changedRoute(parseRoute(fragment), change));

export function navigate(change: Change) {
  const next = linkTo(change);
  if (next === fragment) return;
  saveFragment();
  history.pushState(null, "", next);
  saved = location.hash;
  setFragment(next);
}

/** Changes the state without a step for Back, as each move of a cursor should. */
export function replaceRoute(change: Change) {
  setFragment(linkTo(change));
  // Browsers refuse to rewrite the history as fast as a held key repeats.
  historyTimer = setTimeout(saveFragment, 150);
}

export function useRoute(): Route {
  const [current, setCurrent] = useState(fragment);
  useLayoutEffect(() => {
    const update = () => setCurrent(fragment);
    update();
    addEventListener("routechange", update);
    return () => removeEventListener("routechange", update);
  }, []);
  return useMemo(() => parseRoute(current), [current]);
}
