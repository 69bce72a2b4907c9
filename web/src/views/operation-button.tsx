import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, post } from "../api/client";
import type { DryRun, OperationResults } from "../api/types";
import { Dialog, type Options, Select } from "../components/controls";
import { Loaded, Note, Progress } from "../components/states";
import { useLoad } from "../hooks/api";
import { setJob } from "../hooks/jobs";
import { navigate } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { duration } from "../logic/format";
import { jvmStatuses } from "../logic/jvms";
import type { Change } from "../logic/route";

type Operation = keyof OperationResults;

interface Props<R extends Operation> {
  /** Of the button and its dialog. */
  title: string;
  route: R;
  /** The body, apart from the JVM. */
  request: object;
  /** Fields that change the request. */
  children?: ComponentChildren;
  /** What to say once it is done. */
  outcome: (result: OperationResults[R]) => ComponentChildren;
  /** The name of what it makes, such as "capture". */
  noun: string;
  /** Where its result is shown. */
  leadsTo?: (result: OperationResults[R], jvmId: number) => Change;
}

interface Work<R extends Operation> {
  running?: boolean;
  result?: OperationResults[R];
  error?: string;
}

interface DialogProps<R extends Operation> extends Props<R> {
  jvms: Options;
  work: Work<R>;
  run: (body: { jvm_id: number }) => void;
  onClose: () => void;
}

function CostDialog<R extends Operation>(props: DialogProps<R>) {
  const { route, jvms, run, onClose } = props;
  const { running, result, error } = props.work;
  const [wanted, setJvm] = useState(jvms[0]?.[0]);
  // A JVM can exit while the dialog is open.
  const jvm = (jvms.find(([id]) => id === wanted) ?? jvms[0])?.[0] ?? wanted ?? "";
  const body = { ...props.request, jvm_id: Number(jvm) };
  const dryRun = useLoad(JSON.stringify(body), 0, (signal) =>
    post<DryRun>(route, { ...body, dry_run: true }, signal),
  );
  return (
    <Dialog title={props.title} onClose={onClose}>
      {result ? (
        <div class="form" role="status">
          <p>
            Done.
            {result.pause_us !== null &&
              ` It stopped the JVM for ${duration(result.pause_us / 1000)}.`}
          </p>
          {props.outcome(result)}
        </div>
      ) : (
        <div class="form">
          <fieldset class="form" disabled={running}>
            <Select label="JVM to act on" value={jvm} options={jvms} onChange={setJvm} />
            {props.children}
          </fieldset>
          <Loaded from={dryRun}>
            {({ cost, reason }) => (
              <>
                <p class="cost">{cost}</p>
                {reason && <Note warn>{reason}</Note>}
              </>
            )}
          </Loaded>
          {error && (
            <p class="alarm" role="alert">
              {error}
            </p>
          )}
          {running && <Progress />}
          <div class="form-actions">
            <button onClick={onClose}>{running ? "Run in the background" : "Cancel"}</button>
            <button
              class="primary"
              disabled={running || dryRun.loading || !dryRun.data?.allowed}
              onClick={() => run(body)}
            >
              {running ? "Working…" : "Start"}
            </button>
          </div>
        </div>
      )}
    </Dialog>
  );
}

/** A button for a histogram, heap dump or capture. It shows the cost, and asks to confirm. */
export function OperationButton<R extends Operation>(props: Props<R>) {
  const { status, service, selectedJvms, route: shown } = useScope();
  const [asking, setAsking] = useState(false);
  const [work, setWork] = useState<Work<R>>({});

  /** The job that the open dialog shows. */
  const watched = useRef<object>();
  useEffect(() => () => (watched.current = undefined), []);

  async function run(body: { jvm_id: number }) {
    const { route, noun, leadsTo } = props;
    const job = (watched.current = {});
    const subject = `${noun} of ${service}`;
    setWork({ running: true });
    setJob(job, { state: "running", text: `Taking a ${subject}…` });
    try {
      const result = await post<OperationResults[R]>(route, body);
      const place = leadsTo?.(result, body.jvm_id);
      const isWatched = watched.current === job;
      const text = `The ${subject} is ready.`;
      setJob(
        job,
        place && !isWatched ? { state: "done", text, result: { service, ...place } } : undefined,
      );
      if (isWatched) setWork({ result });
      if (isWatched && place) navigate(place);
    } catch (error) {
      const { message } = error as ApiError;
      const isWatched = watched.current === job;
      setJob(
        job,
        isWatched ? undefined : { state: "failed", text: `The ${subject} failed: ${message}` },
      );
      if (isWatched) setWork({ error: message });
    }
  }

  function close() {
    watched.current = undefined;
    setAsking(false);
    setWork({});
  }

  const isSelected = (id: number | null) =>
    Number(selectedJvms.some(({ jvm_id }) => jvm_id === id)) +
    Number(String(id) === shown["histogram-jvm-id"]);
  const jvms = jvmStatuses(status, service)
    .filter(({ jvm_id }) => jvm_id)
    .sort((a, b) => isSelected(b.jvm_id) - isSelected(a.jvm_id))
    .map(({ jvm_id, pid }): [string, string] => [String(jvm_id), `${service}, pid ${pid}`]);
  return (
    <>
      <button
        disabled={!jvms.length}
        title={jvms.length ? undefined : "This needs a JVM that is being sampled"}
        onClick={() => setAsking(true)}
      >
        {props.title}…
      </button>
      {asking && <CostDialog {...props} jvms={jvms} work={work} run={run} onClose={close} />}
    </>
  );
}
