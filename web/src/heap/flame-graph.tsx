import { useState } from "preact/hooks";
import type { Retainer } from "../api/heap-types";
import { Scroller } from "../components/panel";
import { navigate } from "../hooks/route";
import { bytes, largest, percent, plural } from "../logic/format";
import { isJdkClass, layOutRetainers, shortClass } from "../logic/heap";
import type { HeapViewProps } from "./path";

const LEVEL = 20;
const NARROWEST_WITH_TEXT = 0.02;

export function RetainedFlameGraph({ summary, route }: HeapViewProps) {
  const [pointed, setPointed] = useState<Retainer>();
  const boxes = layOutRetainers(summary.retainers, summary.bytes, route.zoom);
  const describe = ({ field, class: name, count, retained_bytes: size }: Retainer) =>
    `${field ? `${field}: ` : ""}${name}, ${plural(count, "object")}, ${bytes(size)} (${percent(size / summary.bytes)})`;
  return (
    <>
      <div class="row-header flame-header">
        <span>
          A width is a retained size, and each box keeps alive those below it. The JDK's classes are
          paler. Click to zoom.
        </span>
        {route.zoom && (
          <button class="bare link" onClick={() => navigate({ zoom: undefined })}>
            Zoom out
          </button>
        )}
      </div>
      <Scroller label="Flame graph of retained size">
        <div
          class="heap-flame"
          style={{ height: (largest(boxes.map(({ depth }) => depth)) + 1) * LEVEL }}
        >
          {boxes.map(({ retainer, key, depth, x, width }) => (
            <button
              key={key}
              class={isJdkClass(retainer.class) ? undefined : "heap-app"}
              style={{ top: depth * LEVEL, left: `${100 * x}%`, width: `${100 * width}%` }}
              aria-label={width > NARROWEST_WITH_TEXT ? undefined : describe(retainer)}
              onPointerEnter={() => setPointed(retainer)}
              onFocus={() => setPointed(retainer)}
              onClick={() => navigate({ zoom: key === route.zoom ? undefined : key })}
            >
              {width > NARROWEST_WITH_TEXT && (
                <span>
                  {shortClass(retainer.class)} · {bytes(retainer.retained_bytes)}
                  {retainer.field && ` · ${retainer.field}`}
                </span>
              )}
            </button>
          ))}
        </div>
      </Scroller>
      <p class="status-line" role="status">
        {pointed ? describe(pointed) : "Point at a box."}
      </p>
    </>
  );
}
