import { useState } from "preact/hooks";
import type { Status } from "../api/types";
import { AnalyseButton } from "../heap/analysis";
import { useApi } from "../hooks/api";
import { useZone } from "../hooks/zone";
import { bytes } from "../logic/format";
import { clockText } from "../logic/time";

/** The heap dumps that the daemon still has. Each can be fetched once. */
export function WaitingHeapDumps({ status }: { status: Status }) {
  const zone = useZone();
  const allowed = status.allow.includes("heap-dump");
  const { data = [] } = useApi("heap/waiting", allowed ? {} : undefined, status.now_ms);
  const [fetched, setFetched] = useState<string[]>([]);
  return (
    <>
      {data
        .filter(({ url }) => !fetched.includes(url))
        .map(({ url, file_name: name, size_bytes: size, expires_ms: expires }) => (
          <p key={url} class="note job">
            <a
              href={url.replace(/^\//, "")}
              download={name}
              // A link that is gone by the end of its click starts no download.
              onClick={() => setTimeout(() => setFetched((urls) => [...urls, url]))}
            >
              Download the heap dump
            </a>
            {name}, {bytes(size)} before compression. It can be fetched once, until{" "}
            {clockText(expires, zone)}.
            <AnalyseButton url={url} />
          </p>
        ))}
    </>
  );
}
