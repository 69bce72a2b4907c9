import { useState } from "preact/hooks";
import type { Overview, JvmStatus, ServiceOverview, Status } from "./api/types";
import { Bar } from "./components/activity";
import { causesOf, FindingList } from "./components/finding-list";
import { Panel, Scroller } from "./components/panel";
import { Sparkline } from "./components/sparkline";
import { Empty, Loaded, Note } from "./components/states";
import { useApi } from "./hooks/api";
import { useZone } from "./hooks/zone";
import { evidenceRange } from "./logic/findings";
import { bytes, decimal, duration, finePercent, largest, plural } from "./logic/format";
import { jvmStatuses } from "./logic/jvms";
import { selectingInContext } from "./logic/ranges";
import { type Change, fragmentOf } from "./logic/route";
import { DAY, HOUR, shortTimeText } from "./logic/time";

const FIRST_FINDINGS = 6;
const REFRESH_MS = 4000;

type LinkTo = (change: Change) => string;

function ServiceState({ row, status }: { row: ServiceOverview; status: Status }) {
  const zone = useZone();
  const states = [...new Set(jvmStatuses(status, row.service).map(({ state }) => state))];
  const last = row.last_ms && shortTimeText(row.last_ms, zone, status.now_ms);
  const ending = row.imported
    ? "imported, up to"
    : row.live_jvms
      ? "last seen"
      : "exited, last seen";
  const isHealthy = states.every((state) => state === "sampling" || state === "stretched");
  return (
    <span class="nowrap">
      <span class={`dot ${!states.length ? "" : isHealthy ? "good" : "warning"}`} />
      {states.join(", ") || `${ending} ${last ?? ""}`}
    </span>
  );
}

function ServiceRow({
  row,
  status,
  linkTo,
}: {
  row: ServiceOverview;
  status: Status;
  linkTo: LinkTo;
}) {
  const { service, heap_used_bytes: used, heap_max_bytes: most, busy } = row;
  const first = row.first_ms;
  const stored = status.store.services.find((kept) => kept.service === service);
  const detailed = stored?.samples_from_ms;
  const age = (time: number) => duration(Math.max(0, status.now_ms - time));
  const peak = `up to ${decimal(largest(busy))}`;
  return (
    <tr>
      <th scope="row">
        <a href={linkTo({ service })}>{service}</a>{" "}
        {row.open_findings > 0 && <span class="tag critical">{row.open_findings} open</span>}
        <div class="muted nowrap">
          {plural(row.jvms, "JVM")}
          {row.java_version && ` · Java ${row.java_version}`}
        </div>
      </th>
      <td>
        <ServiceState row={row} status={status} />
      </td>
      <td>
        <div class="beside">
          <Sparkline values={busy} label={`Busy threads, ${peak}`} />
          <span class="muted nowrap">{peak}</span>
        </div>
      </td>
      <td class="nowrap">
        {used === null ? "–" : `${bytes(used)}${most ? ` of ${bytes(most)}` : ""}`}
        {used !== null && most ? (
          <div class="gauge">
            <Bar share={used / most} />
          </div>
        ) : null}
      </td>
      <td class="number">{row.pause_share === null ? "–" : finePercent(row.pause_share)}</td>
      <td class="number nowrap">
        {first ? age(first) : "–"}
        {first && detailed && detailed > first + HOUR ? (
          <div class="muted" title="Only hourly totals remain of the time before">
            {age(detailed)} in detail
          </div>
        ) : null}
      </td>
      <td class="number nowrap">{stored?.size_bytes ? bytes(stored.size_bytes) : "–"}</td>
    </tr>
  );
}

function Services({
  services,
  status,
  linkTo,
}: {
  services: ServiceOverview[];
  status: Status;
  linkTo: LinkTo;
}) {
  const { size_bytes: size, max_size_bytes: cap, fits_ms: fits, path } = status.store;
  const usage = `The store holds ${bytes(size)}${cap ? ` of ${bytes(cap)}` : ""}${fits ? `; about ${duration(fits)} will fit` : ""}`;
  return (
    <Panel title="Services" aside={<span title={path}>{usage}</span>}>
      <table class="table">
        <thead>
          <tr>
            <th>Service</th>
            <th>State</th>
            <th>Busy threads in the last hour sampled</th>
            <th>Heap</th>
            <th class="number" title="The share of time for which dumps stopped the JVM">
              Dump pause
            </th>
            <th class="number">History</th>
            <th class="number" title="Counted every six hours, and when the store is full">
              Size
            </th>
          </tr>
        </thead>
        <tbody>
          {services.map((row) => (
            <ServiceRow key={row.service} row={row} status={status} linkTo={linkTo} />
          ))}
        </tbody>
      </table>
    </Panel>
  );
}

function Reasons({ jvms }: { jvms: JvmStatus[] }) {
  return (
    <Panel title="JVMs that are not sampled at the set interval">
      <table class="table">
        <thead>
          <tr>
            <th>Service</th>
            <th class="number">pid</th>
            <th>State</th>
            <th>Why</th>
          </tr>
        </thead>
        <tbody>
          {jvms.map(({ service, pid, state, reason }) => (
            <tr key={pid}>
              <th scope="row">{service}</th>
              <td class="number">{pid}</td>
              <td>{state}</td>
              <td>{reason}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}

function Findings({
  overview: { findings },
  now,
  linkTo,
}: {
  overview: Overview;
  now: number;
  linkTo: LinkTo;
}) {
  const [all, setAll] = useState(false);
  const causes = causesOf(findings);
  const open = causes.filter(({ ended_ms }) => ended_ms === null).length;
  const most = all ? causes.length : Math.max(FIRST_FINDINGS, open);
  const more = causes.length > most && (
    <button class="bare link" onClick={() => setAll(true)}>
      Show {causes.length - most} more
    </button>
  );
  return (
    <Panel title={open ? `Findings: ${open} open` : "Findings"} aside={more}>
      {findings.length ? (
        <FindingList
          findings={findings}
          now={now}
          most={most}
          withService
          linkOf={(finding) =>
            linkTo({
              service: finding.service,
              finding: finding.finding_id,
              ...selectingInContext(evidenceRange(finding)),
            })
          }
        />
      ) : (
        <p class="padded muted">
          No deadlock, stall, exhausted pool or other trouble has been found. Open a service to see
          what its dumps show.
        </p>
      )}
    </Panel>
  );
}

function NothingYet({ status }: { status: Status }) {
  return (
    <Empty title="No history yet">
      <p>
        {status.daemon ? (
          <>
            Start a Java program on {status.host}, and it appears here within seconds. If one is
            running already, <code>jstrata doctor</code> says why it is not sampled.
          </>
        ) : (
          <>
            This server shows a store, and samples nothing. <code>jstrata run</code> samples the
            JVMs of this host.
          </>
        )}
      </p>
      <p>
        <code>jstrata import FILE</code> reads thread dumps that you have saved.
      </p>
    </Empty>
  );
}

/** What the store has lost, to damage or to max-size. */
function Losses({ status: { store, now_ms: now } }: { status: Status }) {
  const evicted = store.services.filter(({ evicted_ms: time }) => time && time > now - 7 * DAY);
  return (
    <>
      {store.damage && <Note warn>{store.damage}</Note>}
      {evicted.map(({ service, eviction }) => (
        <Note key={service} warn>
          {service}: {eviction}
        </Note>
      ))}
    </>
  );
}

export function OverviewPage({ status, zoneName }: { status: Status; zoneName?: string }) {
  const overview = useApi("overview", {}, Math.floor(status.now_ms / REFRESH_MS));
  const linkTo: LinkTo = (change) => fragmentOf({ ...change, zone: zoneName });
  const withReason = status.jvms.filter(({ reason }) => reason);
  return (
    <Loaded from={overview}>
      {(data) => (
        <Scroller label="Overview" class="overview">
          {data.services.length ? (
            <>
              <Findings overview={data} now={status.now_ms} linkTo={linkTo} />
              <Services services={data.services} status={status} linkTo={linkTo} />
            </>
          ) : (
            <NothingYet status={status} />
          )}
          <Losses status={status} />
          {withReason.length > 0 && <Reasons jvms={withReason} />}
        </Scroller>
      )}
    </Loaded>
  );
}
