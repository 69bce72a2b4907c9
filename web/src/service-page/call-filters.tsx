import { Field } from "../components/controls";
import { navigate } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { CALL_KEYS } from "../logic/calls";

/** The filters that links have set. They are long, so they have a line of their own. */
export function CallFilters() {
  const { route } = useScope();
  const chosen = CALL_KEYS.filter(([key]) => route[key]);
  if (!chosen.length) return null;
  return (
    <div class="toolbar call-filters" role="group" aria-label="Filters on calls">
      <b>Only</b>
      {chosen.map(([key, title]) => (
        <span key={key} class="beside">
          {title.toLowerCase()}
          <Field
            label={title}
            value={route[key] ?? ""}
            onCommit={(text) => navigate({ [key]: text })}
            attributes={{
              size: Math.min(90, route[key]?.length ?? 0) + 2,
              title: "A * at the start or the end stands for any text",
            }}
          />
          <button
            class="bare"
            aria-label={`Clear the ${title.toLowerCase()}`}
            onClick={() => navigate({ [key]: undefined })}
          >
            ✕
          </button>
        </span>
      ))}
    </div>
  );
}
