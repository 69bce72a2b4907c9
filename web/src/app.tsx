import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Status } from "./api/types";
import { WaitingHeapDumps } from "./components/heap-dumps";
import { Jobs } from "./components/jobs";
import { Empty, Loaded } from "./components/states";
import { Header } from "./header";
import { HeapPage } from "./heap/page";
import { useOpenedHeapDump } from "./heap/summaries";
import { type Remote, useApi } from "./hooks/api";
import { usePollCount } from "./hooks/poll";
import { replaceRoute, useRoute } from "./hooks/route";
import { chosenTheme, startTheme } from "./hooks/theme";
import { ZoneContext } from "./hooks/zone";
import { isZone, LOCAL_ZONE } from "./logic/time";
import { OverviewPage } from "./overview";
import { ServicePage } from "./service-page/page";
import "./style/app.css";

const POLL_MS = 2000;

/** The daemon's status, and the last one known while it does not answer. */
function useStatus(): Remote<Status> {
  const status = useApi("status", {}, usePollCount(POLL_MS));
  const answers = status.data && !status.error;
  useEffect(() => void (answers && dispatchEvent(new Event("reconnected"))), [answers]);
  return status;
}

/** With one service there is nothing to choose, so a bare address goes straight to it. */
function useOnlyService(status: Status | undefined) {
  const [arriving, setArriving] = useState(!location.hash);
  const services = status?.store.services ?? [];
  const only =
    services.length === 1 && status?.jvms.every(({ jvm_id }) => jvm_id) && services[0]?.service;
  useEffect(() => {
    if (!arriving || !services.length) return;
    if (only && !location.hash) replaceRoute({ service: only });
    setArriving(false);
  }, [arriving, only, services.length]);
}

function DaemonAlert({ status: { data, error } }: { status: Remote<Status> }) {
  const text = error?.isUnreachable
    ? "The daemon does not answer, so nothing here is being updated. This page reconnects by itself."
    : data?.trouble && `Nothing is being stored: ${data.trouble}`;
  return text ? (
    <p class="alarm" role="alert">
      {text}
    </p>
  ) : null;
}

function App() {
  const route = useRoute();
  const status = useStatus();
  const zone = route.zone && isZone(route.zone) ? route.zone : LOCAL_ZONE;
  useOnlyService(status.data);
  useOpenedHeapDump(status.data);
  useEffect(() => {
    document.title = route.service ? `${route.service} · jstrata` : "jstrata";
  }, [route.service]);

  return (
    <ZoneContext.Provider value={zone}>
      <Header route={route} status={status.data} offline={Boolean(status.error)} />
      <main>
        <h1 class="visually-hidden">{route.service ?? "Overview"}</h1>
        <DaemonAlert status={status} />
        <Jobs zoneName={route.zone} />
        {status.data && !status.error && <WaitingHeapDumps status={status.data} />}
        {status.error?.status === 401 ? (
          <Empty title="This browser's token is no longer accepted">
            Run <code>jstrata url</code> on the host, and open the address that it prints.
          </Empty>
        ) : (
          <Loaded from={status}>
            {(data) =>
              route["heap-summary"] ? (
                <HeapPage route={route} />
              ) : route.service ? (
                <ServicePage
                  key={route.service}
                  service={route.service}
                  route={route}
                  status={data}
                />
              ) : (
                <OverviewPage status={data} zoneName={route.zone} />
              )
            }
          </Loaded>
        )}
      </main>
    </ZoneContext.Provider>
  );
}

startTheme(chosenTheme);
render(<App />, document.body);
