import type { HeapObject, HeapSummary, PathStep } from "../api/heap-types";
import { linkTo } from "../hooks/route";
import { bytes, plural } from "../logic/format";
import { isJdkClass } from "../logic/heap";
import type { Route } from "../logic/route";

export interface HeapViewProps {
  summary: HeapSummary;
  /** Whether the dump itself can still be asked about any object. */
  isOpen: boolean;
  route: Route;
}

function ObjectName({ object }: { object: HeapObject }) {
  return (
    <>
      {object.field && <span class="heap-field">{object.field} </span>}
      <span class={isJdkClass(object.class) ? "muted" : undefined}>{object.class}</span>
    </>
  );
}

/** From a GC root down to an object. */
export function Path({ steps, isOpen }: { steps: PathStep[]; isOpen: boolean }) {
  return (
    <ol class="heap-path" aria-label="Path from a GC root">
      {steps.map((step) => (
        <li key={step.id}>
          <span class="number" title="Retained size">
            {bytes(step.retained_bytes)}
          </span>
          <span>
            {step.root && <span class="tag">GC root: {step.root}</span>}
            {step.skipped && (
              <span class="tag">after {plural(step.skipped, "more step")}</span>
            )}{" "}
            <ObjectName object={step} />{" "}
            {isOpen ? (
              <a
                href={linkTo({ view: "dominators", zoom: step.id, node: undefined })}
                title="Show what it retains"
              >
                {step.id}
              </a>
            ) : (
              <span class="muted">{step.id}</span>
            )}
          </span>
        </li>
      ))}
    </ol>
  );
}

export const NotOpen = () => (
  <p class="padded muted">
    Only the summary of this dump is left. If you have the file, <code>jstrata open FILE</code>{" "}
    shows every object and path.
  </p>
);
