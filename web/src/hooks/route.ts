import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { changedRoute } from "../logic/navigation";
import { type Change, fragmentOf, parseRoute, type Route } from "../logic/route";

let fragment = location.hash;
let historyTimer: number | undefined;

function setFragment(next: string) {
  clearTimeout(historyTimer);
  fragment = next;
  dispatchEvent(new Event("routechange"));
}

addEventListener("hashchange", () => setFragment(location.hash));

/** The link to the present state with these changes. */
export const linkTo = (change: Change) => fragmentOf(changedRoute(parseRoute(fragment), change));

export function navigate(change: Change) {
  const next = linkTo(change);
  if (next === fragment) return;
  history.replaceState(null, "", fragment || "#");
  history.pushState(null, "", next);
  setFragment(next);
}

/** Changes the state without a step for Back, as each move of a cursor should. */
export function replaceRoute(change: Change) {
  setFragment(linkTo(change));
  // Browsers refuse to rewrite the history as fast as a held key repeats.
  historyTimer = setTimeout(() => history.replaceState(null, "", fragment), 150);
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
