import { Swatch } from "../../components/activity";
import { navigate } from "../../hooks/route";
import { useScope } from "../../hooks/scope";
import {
  ACTIVITIES,
  type Activity,
  ACTIVITY_MEANINGS,
  activityFilter,
  chosenActivities,
} from "../../logic/activity";

/** The timeline's colours, which are also the filter on activities. */
export function Legend() {
  const { route, selected, baseline } = useScope();
  const chosen = chosenActivities(route.activity);
  const toggle = (activity: Activity, alone: boolean) => {
    const others = chosen.filter((other) => other !== activity);
    const next = alone
      ? [activity]
      : others.length < chosen.length
        ? others
        : [...chosen, activity];
    navigate({ activity: activityFilter(next) });
  };
  const hint = !selected
    ? "Drag to select, and scroll to zoom"
    : baseline
      ? "Drag an edge to move it"
      : "Drag a second range to compare the two";
  return (
    <div class="legend timeline-legend" role="group" aria-label="Activities">
      {ACTIVITIES.map((activity) => (
        <button
          key={activity}
          class="bare"
          aria-pressed={chosen.includes(activity)}
          title={`Threads ${ACTIVITY_MEANINGS[activity]}. Click to show or hide them. Shift-click to show only them.`}
          onClick={(event) => toggle(activity, event.shiftKey)}
        >
          <Swatch of={activity} />
          {activity}
        </button>
      ))}
      <span class="spacer" />
      <span class="muted">{hint}</span>
    </div>
  );
}
