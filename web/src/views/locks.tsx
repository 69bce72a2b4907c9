import type { Lock, Locks, LockStack } from "../api/types";
import { ActivityName } from "../components/activity";
import { CallText } from "../components/call";
import { FrameLine } from "../components/frame";
import { type Column, Grid } from "../components/grid";
import { Panel, Scroller } from "../components/panel";
import { Stack } from "../components/stack";
import { Loaded } from "../components/states";
import { replaceRoute, linkTo } from "../hooks/route";
import { useScope, useSelection } from "../hooks/scope";
import { frameOf } from "../logic/amounts";
import { count, largest, percent, plural, threadTime } from "../logic/format";
import { barColumn } from "./bar-column";
import { ExpiredNote, EmptySelection } from "./empty-selection";

/** Two locks can have the same class and site, but not the same main waiter. */
const keyOf = ({ lock_class, site, waiters }: Lock) =>
  `${lock_class} ${site?.method}:${site?.line} ${waiters[0]?.thread_name}`;

const shareOf = ({ total_ms }: { total_ms: number }, lock: Lock) =>
  percent(total_ms / lock.wait_ms);

const holdersText = (lock: Lock) =>
  lock.held_by.map((part) => `${part.thread_name} ${shareOf(part, lock)}`).join(", ");

function lockColumns(most: number): Column<Lock>[] {
  return [
    {
      title: "Waited",
      hint: "Summed over threads",
      width: 80,
      format: threadTime,
      value: (lock) => lock.wait_ms,
    },
    barColumn((lock) => lock.wait_ms / most, "blocked"),
    {
      title: "Most waiters",
      hint: "In one dump",
      minor: true,
      width: 100,
      format: count,
      value: (lock) => lock.max_waiters,
    },
    { title: "Samples", minor: true, width: 76, format: count, value: (lock) => lock.samples },
    { title: "Kind", minor: true, width: 100, value: (lock) => lock.lock_kind },
    {
      title: "Lock",
      minor: true,
      value: (lock) => lock.lock_class,
      render: (lock) => <FrameLine name={lock.lock_class ?? "unknown"} />,
    },
    {
      title: "Waited for in",
      value: (lock) => lock.site?.method,
      render: (lock) => <FrameLine frame={lock.site} />,
    },
    {
      title: "Held by",
      hint: "By the wait time that each thread caused",
      value: (lock) => holdersText(lock) || (lock.max_readers ? "readers" : "unknown"),
    },
  ];
}

function Stacks({ stacks, lock }: { stacks: LockStack[]; lock: Lock }) {
  return (
    <>
      {stacks.map(({ thread_name: name, activity, total_ms: time, lock_depth: depth, stack }) => (
        <div class="card">
          <p class="card-facts">
            <b>{percent(time / lock.wait_ms)}</b>
            <ActivityName of={activity} />
            <span class="clipped">for example {name}</span>
          </p>
          <Stack
            frames={stack}
            remarks={depth === null ? undefined : new Map([[depth, "took the lock"]])}
          />
        </div>
      ))}
    </>
  );
}

function HolderShares({ lock }: { lock: Lock }) {
  return (
    <div class="card">
      {lock.held_in.map((place) => (
        <p class="card-facts">
          <b class="share">{shareOf(place, lock)}</b>
          {place.method ? <FrameLine frame={frameOf(place)} /> : "no application frame"}
        </p>
      ))}
      <p class="muted">Held by {holdersText(lock)}</p>
    </div>
  );
}

function HoldersAndWaiters({ lock }: { lock: Lock }) {
  const peak = linkTo({
    view: "threads",
    instant: lock.peak_ms,
    "instant-jvm-id": lock.jvm_id,
    "thread-id": undefined,
  });
  return (
    <div class="split">
      <Panel title="Holders" aside="by the wait time that they caused">
        <Scroller label="Holders">
          {lock.unknown_holder_ms > 0 && (
            <p class="card muted">
              For {percent(lock.unknown_holder_ms / lock.wait_ms)} of the waiting the holder is
              unknown.
              {lock.lock_kind === "synchronizer" &&
                !lock.max_readers &&
                " A plain dump does not say who holds a java.util.concurrent lock."}
            </p>
          )}
          {lock.max_readers && (
            <p class="card">
              Up to {plural(lock.max_readers, "reader")} held this lock while a writer waited.
            </p>
          )}
          {lock.max_locks > 1 && (
            <p class="card muted">
              This row has several locks, up to {count(lock.max_locks)} at once. The same threads
              wait for them in the same code, so the dumps cannot tell them apart.
            </p>
          )}
          {lock.holder_calls.length > 0 && (
            <div class="card">
              {lock.holder_calls.map((call) => (
                <div class="counted-call">
                  <b class="share">{shareOf(call, lock)}</b>
                  <CallText call={call} />
                </div>
              ))}
            </div>
          )}
          {lock.held_by.length > 0 && <HolderShares lock={lock} />}
          <Stacks stacks={lock.holders} lock={lock} />
        </Scroller>
      </Panel>
      <Panel title="Waiters" aside={<a href={peak}>Open the dump with the most waiters</a>}>
        <Scroller label="Waiters">
          <Stacks stacks={lock.waiters} lock={lock} />
        </Scroller>
      </Panel>
    </div>
  );
}

export function LocksView() {
  const { route } = useScope();
  const answer = useSelection("locks");
  const show = ({ locks }: Locks) => {
    const chosen = locks.find((lock) => keyOf(lock) === route.lock) ?? locks[0];
    if (!chosen) return <EmptySelection title="No thread was seen waiting for a lock" />;
    return (
      <>
        <Grid
          label="Contended locks"
          rows={locks}
          maxRows={6}
          columns={lockColumns(largest(locks.map(({ wait_ms }) => wait_ms)))}
          keyOf={keyOf}
          chosen={keyOf(chosen)}
          onChoose={(lock) => replaceRoute({ lock: keyOf(lock) })}
        />
        <HoldersAndWaiters key={keyOf(chosen)} lock={chosen} />
      </>
    );
  };
  return (
    <>
      <ExpiredNote until={answer.data?.rollups_until_ms} />
      <Loaded from={answer}>{show}</Loaded>
    </>
  );
}
