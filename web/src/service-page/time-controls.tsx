import { Field, Select } from "../components/controls";
import { useKeys } from "../hooks/keys";
import { navigate } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { duration } from "../logic/format";
import { refocused } from "../logic/navigation";
import {
  editableRangeText,
  following,
  movingAxis,
  NO_BASELINE,
  panned,
  showing,
  spanOf,
  typedRange,
  wholeRange,
  zoomed,
} from "../logic/ranges";
import { SECOND } from "../logic/time";

const PRESETS = [
  ["-1m", "Last minute"],
  ["-5m", "Last 5 minutes"],
  ["-15m", "Last 15 minutes"],
  ["-1h", "Last hour"],
  ["-6h", "Last 6 hours"],
  ["-24h", "Last 24 hours"],
  ["-7d", "Last 7 days"],
  ["-30d", "Last 30 days"],
  ["-365d", "Last year"],
  ["all", "All history"],
] as const;

const TIME_HELP =
  "Type a time such as 03:12, 2025-06-01 03:12 or -2h, or a range such as 03:10 - 03:20.";

export function TimeControls() {
  const scope = useScope();
  const { route, axis, selection, selected, live, zone, now, history } = scope;
  const lastSeconds = (span: number) => following(`-${Math.ceil(span / SECOND)}s`);
  const zoom = (factor: number) => () =>
    navigate(
      live ? lastSeconds(spanOf(zoomed(axis, factor))) : movingAxis(scope, zoomed(axis, factor)),
    );
  const pan = (share: number) => () => navigate(movingAxis(scope, panned(axis, share)));
  const toggleLive = () =>
    navigate(live ? showing(axis) : lastSeconds(Math.max(60 * SECOND, spanOf(axis))));
  const moves = [
    ["[", "‹", "Earlier", pan(-0.5)],
    ["-", "−", "Zoom out", zoom(2)],
    ["+", "+", "Zoom in", zoom(0.5)],
    ["]", "›", "Later", pan(0.5)],
  ] as const;
  useKeys({
    ...Object.fromEntries(moves.map(([key, , , move]) => [key, move])),
    "=": zoom(0.5),
    l: toggleLive,
    z: () => selected && navigate(showing(selection)),
    x: () => navigate({ ...(selected && showing(axis)), ...NO_BASELINE }),
    t: () => document.querySelector<HTMLElement>(".time-field")?.focus(),
  });

  const preset = PRESETS.find(([from]) => live && from === route.from)?.[0];
  const commit = (text: string) => {
    const change = typedRange(text, zone, now, history);
    return change ? navigate({ ...change, ...refocused(route, change) }) : TIME_HELP;
  };
  return (
    <>
      <Select<string>
        label="Time range"
        value={preset ?? duration(spanOf(axis))}
        options={PRESETS}
        onChange={(from) =>
          navigate(from === "all" ? showing(wholeRange(history)) : following(from))
        }
      />
      <Field
        label="Time"
        value={editableRangeText(selection, zone)}
        onCommit={commit}
        attributes={{
          class: "time-field",
          title: TIME_HELP,
          onFocusIn: (event) => event.currentTarget.select(),
        }}
      />
      <div class="segments">
        {moves.map(([key, sign, name, move]) => (
          <button key={key} aria-label={name} title={`${name} (${key})`} onClick={move}>
            {sign}
          </button>
        ))}
      </div>
      {(history.growing || live) && (
        <button aria-pressed={live} title="Follow the present (l)" onClick={toggleLive}>
          Live
        </button>
      )}
    </>
  );
}
