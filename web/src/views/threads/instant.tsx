import { useState } from "preact/hooks";
import { apiUrl, get } from "../../api/client";
import type { Dump, DumpedThread, Replies, ThreadGroup } from "../../api/types";
import { ActivityName } from "../../components/activity";
import { CallText } from "../../components/call";
import { Scroller } from "../../components/panel";
import { Stack } from "../../components/stack";
import { Empty, Loaded, Note } from "../../components/states";
import { useLoad } from "../../hooks/api";
import { useKeys } from "../../hooks/keys";
import { replaceRoute, navigate, linkTo } from "../../hooks/route";
import { useScope } from "../../hooks/scope";
import { countCalls } from "../../logic/calls";
import { count, plural } from "../../logic/format";
import { shortName } from "../../logic/frame";
import { exactTimeText, MINUTE } from "../../logic/time";

const FIRST_GROUPS = 100;
const FIRST_NAMES = 3;
const FIRST_CALLS = 5;

const linkToThread = (dump: Dump, id: number) =>
  linkTo({ "instant-jvm-id": dump.jvm_id, "thread-id": id });

function lockRemarks({ holds }: DumpedThread): Map<number, string> {
  return new Map(
    holds?.map(({ depth, lock_class: lock, waiters }) => [
      Math.max(0, depth ?? 0),
      `holds ${shortName(lock ?? "a lock")}, ${count(waiters)} waiting`,
    ]),
  );
}

function Waiting({ dump, thread: { waits_for: lock } }: { dump: Dump; thread: DumpedThread }) {
  if (!lock) return null;
  return (
    <p>
      Waits for {shortName(lock.lock_class ?? "a lock")}, held by{" "}
      {lock.owner_thread_id ? (
        <a href={linkToThread(dump, lock.owner_thread_id)}>
          {lock.owner_name ?? `thread ${lock.owner_thread_id}`}
        </a>
      ) : lock.readers ? (
        plural(lock.readers, "reader")
      ) : (
        "a thread that the dump does not name"
      )}
      .
    </p>
  );
}

function NativeFrames({ thread: { native_frames: frames } }: { thread: DumpedThread }) {
  if (!frames) return null;
  return (
    <ol class="stack" aria-label="Native frames">
      {frames.split("\n").map((frame, depth) => (
        <li key={depth} class="frame-line">
          <code class="muted">{frame}</code>
          <span class="tag">native</span>
        </li>
      ))}
    </ol>
  );
}

/** What to know about a dump that was read from memory. */
function ReadNote({ dump }: { dump: Dump }) {
  if (dump.taken_by !== "memory") return null;
  return (
    <p class="padded muted">
      Read from memory, without a pause.
      {dump.one_in > 1 && ` It has one in ${count(dump.one_in)} of the threads, chosen at random.`}
      {dump.unread_threads > 0 && ` ${plural(dump.unread_threads, "thread")} could not be read.`}
    </p>
  );
}

function ChosenThread({ dumps, id }: { dumps: Dump[]; id: number }) {
  const [found] = dumps.flatMap((dump) =>
    dump.groups.flatMap((group) =>
      group.threads
        .filter(({ thread_id }) => thread_id === id)
        .map((thread) => ({ dump, group, thread })),
    ),
  );
  if (!found) return <p class="padded muted">The thread is not in this dump.</p>;
  const { dump, group, thread } = found;
  return (
    <div class="card chosen-thread">
      <h3>{thread.name}</h3>
      <p class="card-facts">
        <ActivityName of={group.activity} />
        <span class="muted">{[group.state, group.category].filter(Boolean).join(" · ")}</span>
      </p>
      <Waiting dump={dump} thread={thread} />
      <NativeFrames thread={thread} />
      <CallText call={thread} />
      <Stack frames={group.frames} truncated={group.truncated} remarks={lockRemarks(thread)} />
    </div>
  );
}

function Calls({ threads }: { threads: DumpedThread[] }) {
  const calls = countCalls(threads);
  return (
    <>
      {calls.slice(0, FIRST_CALLS).map(({ call, threads: number }) => (
        <div class="counted-call">
          {threads.length > 1 && <b>{count(number)}</b>}
          <CallText call={call} />
        </div>
      ))}
      {calls.length > FIRST_CALLS && (
        <p class="muted">and {plural(calls.length - FIRST_CALLS, "other call")}</p>
      )}
    </>
  );
}

function Group({
  dump,
  group,
  startsOpen,
}: {
  dump: Dump;
  group: ThreadGroup;
  startsOpen: boolean;
}) {
  const [open, setOpen] = useState(startsOpen);
  const [maxNames, setMaxNames] = useState(FIRST_NAMES);
  const { threads, frames } = group;
  const [first] = threads;
  const mainFrame = frames.find(({ app }) => app) ?? frames[0];
  return (
    <details
      class="thread-group"
      open={open}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <b class="number">{count(threads.length)}</b>
        <ActivityName of={group.activity} />
        <span class="clipped">{mainFrame ? shortName(mainFrame.method) : "no Java frames"}</span>
        <span class="clipped muted">{first?.name}</span>
      </summary>
      {open && first && (
        <div class="card">
          <p class="names">
            {threads.slice(0, maxNames).map(({ thread_id: id, name }) => (
              <a key={id} href={linkToThread(dump, id)}>
                {name}
              </a>
            ))}
            {threads.length > maxNames && (
              <button class="bare link" onClick={() => setMaxNames(Infinity)}>
                and {count(threads.length - maxNames)} more
              </button>
            )}
          </p>
          {threads.length === 1 && <Waiting dump={dump} thread={first} />}
          {threads.length === 1 && <NativeFrames thread={first} />}
          <Calls threads={threads} />
          <Stack
            frames={frames}
            truncated={group.truncated}
            remarks={threads.length === 1 ? lockRemarks(first) : undefined}
          />
        </div>
      )}
    </details>
  );
}

function WholeDump({ dump, opensFirst }: { dump: Dump; opensFirst: boolean }) {
  const [most, setMost] = useState(FIRST_GROUPS);
  const threads = plural(
    dump.thread_count,
    dump.source === "virtual" ? "virtual thread" : "thread",
  );
  return (
    <>
      <h3 class="padded">
        The whole dump{dump.pid && ` of pid ${dump.pid}`}: {threads} in{" "}
        {plural(dump.groups.length, "group")}
      </h3>
      <ReadNote dump={dump} />
      {dump.groups.slice(0, most).map((group, index) => (
        <Group
          key={`${group.stack_id} ${group.state} ${group.activity}`}
          dump={dump}
          group={group}
          startsOpen={opensFirst && !index}
        />
      ))}
      {dump.groups.length > most && (
        <button class="bare link padded" onClick={() => setMost(most + 5 * FIRST_GROUPS)}>
          Show more groups
        </button>
      )}
    </>
  );
}

/** The dump nearest to the moment. If there is none nearby, the selection's last one before it. */
function useDumps(at: string, stepMs: number) {
  const { route, jvmParameters, selection } = useScope();
  const jvms = {
    ...jvmParameters,
    ...(route["instant-jvm-id"] && { "jvm-id": route["instant-jvm-id"] }),
  };
  const nearby = apiUrl("instant", {
    ...jvms,
    at,
    window: `${Math.max(2 * MINUTE, 2 * stepMs)}ms`,
  });
  return useLoad(nearby, 0, async (signal) => {
    const { dumps } = await get<Replies["instant"]>(nearby, signal);
    if (dumps.length || !(selection.from < Number(at))) return { dumps, isEarlier: false };
    const earlier = apiUrl("instant", { ...jvms, from: selection.from, to: at });
    return { ...(await get<Replies["instant"]>(earlier, signal)), isEarlier: true };
  });
}

/** One moment: one thread's stack, and then all threads. */
export function Instant({ at, stepMs }: { at: string; stepMs: number }) {
  const { route, zone } = useScope();
  const answer = useDumps(at, stepMs);
  const [first] = answer.data?.dumps ?? [];
  const openDump = (time?: number | null) =>
    time ? () => replaceRoute({ instant: time }) : undefined;
  const [earlier, later] = [openDump(first?.previous_ms), openDump(first?.next_ms)];
  useKeys({ ArrowLeft: earlier, ArrowRight: later });
  return (
    <section class="column side" aria-label="One dump">
      <div class="toolbar">
        <div class="segments">
          <button
            aria-label="Previous dump"
            title="Previous dump (←)"
            disabled={!earlier}
            onClick={earlier}
          >
            ‹
          </button>
          <button aria-label="Next dump" title="Next dump (→)" disabled={!later} onClick={later}>
            ›
          </button>
        </div>
        <h2>{first ? exactTimeText(first.time_ms, zone) : "Dump"}</h2>
        <span class="spacer" />
        <button
          class="bare"
          aria-label="Close the dump"
          onClick={() =>
            navigate({ instant: undefined, "instant-jvm-id": undefined, "thread-id": undefined })
          }
        >
          ✕
        </button>
      </div>
      <Loaded from={answer}>
        {({ dumps, isEarlier }) =>
          dumps.length ? (
            <Scroller label="Stacks">
              {isEarlier && (
                <Note>There is no dump near that moment. This is the last one before it.</Note>
              )}
              {route["thread-id"] && <ChosenThread dumps={dumps} id={Number(route["thread-id"])} />}
              {dumps.map((dump) => (
                <WholeDump
                  key={`${dump.jvm_id} ${dump.source}`}
                  dump={dump}
                  opensFirst={!route["thread-id"]}
                />
              ))}
            </Scroller>
          ) : (
            <Empty title="No dump near this moment" />
          )
        }
      </Loaded>
    </section>
  );
}
