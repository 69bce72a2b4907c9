import { Segments, Select } from "../components/controls";
import { Empty } from "../components/states";
import { navigate } from "../hooks/route";
import { type Scope, useScope } from "../hooks/scope";
import { jvmName, previousStart } from "../logic/jvms";
import { baselineParameters } from "../logic/parameters";
import {
  comparingWith,
  NO_BASELINE,
  preceding,
  selecting,
  sideTitles,
  spanning,
  spanOf,
  swapping,
} from "../logic/ranges";
import { rangeText } from "../logic/time";
import { SHAPES } from "./profile/explorer";
import { Profile } from "./profile/profile";

function baselineText({ route, baseline, jvms, zone, now }: Scope): string {
  const jvm = jvms.find(({ jvm_id }) => String(jvm_id) === route["baseline-jvm-id"]);
  const who = route["baseline-service"] ?? (jvm && jvmName(jvm));
  const when = baseline
    ? rangeText(baseline, zone, now)
    : jvm
      ? "all of its history"
      : "the same time";
  return who ? `${who}, ${when}` : when;
}

function Baselines() {
  const { route, selection, axis, selectedJvms, jvms, status, service } = useScope();
  const [current = jvms[0]] = selectedJvms;
  const previous = current && previousStart(jvms, current);
  const others = status.store.services
    .map((kept) => kept.service)
    .filter((name) => name !== service);
  const justBefore = () => {
    const before = preceding(selection);
    const wide = { from: Math.min(axis.from, before.from - spanOf(before) / 20), to: axis.to };
    navigate({ ...selecting(selection, wide), ...comparingWith(before) });
  };
  return (
    <>
      <button onClick={justBefore}>The time just before</button>
      <button
        disabled={!previous}
        title={previous ? undefined : "The store has no earlier start of this service"}
        onClick={() =>
          navigate({
            ...NO_BASELINE,
            pid: undefined,
            "jvm-id": current?.jvm_id,
            "baseline-jvm-id": previous?.jvm_id,
          })
        }
      >
        The previous start
      </button>
      {others.length > 0 && (
        <Select
          label="Baseline service"
          value={route["baseline-service"] ?? ""}
          options={[["", "Another service…"], ...others.map((name) => [name, name] as const)]}
          onChange={(name) => navigate({ ...NO_BASELINE, "baseline-service": name })}
        />
      )}
    </>
  );
}

function Sides() {
  const scope = useScope();
  const { route, selection, baseline, axis, zone, now } = scope;
  const isOfTimes = baseline && !route["baseline-service"] && !route["baseline-jvm-id"];
  const titles = sideTitles(selection, isOfTimes ? baseline : undefined);
  return (
    <>
      <span class="baseline-text">
        {titles.baseline}: <b>{baselineText(scope)}</b>
        {isOfTimes && baseline.from > selection.from && ", which is the later time"} →{" "}
        {titles.selection}: <b>{rangeText(selection, zone, now)}</b>
      </span>
      {isOfTimes && (
        <button onClick={() => navigate(swapping(selection, baseline, spanning(axis, selection)))}>
          Swap
        </button>
      )}
    </>
  );
}

export function CompareView() {
  const scope = useScope();
  const baseline = baselineParameters(scope.route, scope.baseline);
  const shape = scope.route.shape === "flame" ? "flame" : "tree";
  if (!baseline) {
    return (
      <Empty title="Choose a baseline to compare the selection with">
        <p>Drag a second range on the timeline, click a mark, or choose one:</p>
        <div class="choices">
          <Baselines />
        </div>
      </Empty>
    );
  }
  return (
    <>
      <div class="toolbar">
        <Segments
          label="Shape"
          value={shape}
          options={SHAPES}
          onChange={(next) => navigate({ shape: next })}
        />
        <Sides />
        <span class="spacer" />
        <Baselines />
      </div>
      <Profile shape={shape} baseline={baseline} />
    </>
  );
}
