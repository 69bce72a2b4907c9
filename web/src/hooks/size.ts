import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** The element's inner size, which is 0 by 0 until it has been laid out. */
export function useSize(element: RefObject<HTMLElement>) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observed = element.current;
    if (!observed) return;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = observed;
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    // Deferred, because changing the layout inside the observer's callback is an error.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    measure();
    observer.observe(observed);
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/** As in style/narrow.css. */
const narrow = matchMedia("(max-width: 959px)");

export function useIsNarrow(): boolean {
  const [isNarrow, setIsNarrow] = useState(narrow.matches);
  useLayoutEffect(() => {
    const update = () => setIsNarrow(narrow.matches);
    narrow.addEventListener("change", update);
    return () => narrow.removeEventListener("change", update);
  }, []);
  return isNarrow;
}
