import { ACTIVITIES, type Activity, type ByActivity } from "../logic/activity";
import type { Format } from "../logic/format";

export const Swatch = ({ of }: { of: string }) => (
  <span class="swatch" style={{ background: `var(--${of})` }} />
);

export const ActivityName = ({ of }: { of: Activity }) => (
  <span class="nowrap">
    <Swatch of={of} />
    {of}
  </span>
);

/** Parts by activity, of which `whole` would fill the bar. */
export function ActivityBar({ split, whole }: { split: ByActivity; whole: number }) {
  return (
    <span class="bar" aria-hidden="true">
      {ACTIVITIES.filter((activity) => split[activity]).map((activity) => (
        <span
          key={activity}
          style={{
            width: `${(100 * (split[activity] ?? 0)) / whole}%`,
            background: `var(--${activity})`,
          }}
        />
      ))}
    </span>
  );
}

export function Bar({ share, colour = "accent" }: { share: number; colour?: string }) {
  return (
    <span class="bar" aria-hidden="true">
      <span style={{ width: `${100 * share}%`, background: `var(--${colour})` }} />
    </span>
  );
}

/** From a zero that lies `below` to the right of its left end. */
export function SignedBar({ value, below, above }: Record<"value" | "below" | "above", number>) {
  const part = (length: number) => `${(100 * length) / (below + above || 1)}%`;
  const style = {
    marginLeft: part(below + Math.min(0, value)),
    width: part(Math.abs(value)),
    background: `var(--${value < 0 ? "series-2" : "accent"})`,
  };
  return (
    <span class="bar" aria-hidden="true">
      <span style={style} />
    </span>
  );
}

export function ActivityList({ split, format }: { split: ByActivity; format: Format }) {
  return (
    <dl class="figures">
      {ACTIVITIES.filter((activity) => split[activity]).map((activity) => (
        <div key={activity}>
          <dt>
            <ActivityName of={activity} />
          </dt>
          <dd>{format(split[activity] ?? 0)}</dd>
        </div>
      ))}
    </dl>
  );
}
