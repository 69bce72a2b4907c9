import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Frame } from "../api/types";
import { fileOf, splitName } from "../logic/frame";
import { hasSource, sourceUrl } from "../logic/source-link";

export interface Source {
  template?: string;
  /** Asks the user for a template. */
  configure?: () => void;
}

export const SourceContext = createContext<Source>({});

/** With its package dimmed, which is also the first part to be cut. */
export function FrameName({ name, app }: { name: string; app?: boolean }) {
  const [prefix, rest] = splitName(name);
  return (
    <span class={app ? "frame-name frame-app" : "frame-name"}>
      <bdi dir="ltr">
        <span class="muted">{prefix}</span>
        {rest}
      </bdi>
    </span>
  );
}

export function useSourceOpener() {
  const { template, configure } = useContext(SourceContext);
  return (frame: Frame) => {
    const url = sourceUrl(template, frame);
    if (url) open(url, url.startsWith("http") ? "_blank" : "_self", "noreferrer");
    else if (hasSource(frame)) configure?.();
  };
}

/** In a list, links are left out of the tab order unless `tabbable`. */
export function SourceLink({ frame, tabbable }: { frame?: Frame | null; tabbable?: boolean }) {
  const { template, configure } = useContext(SourceContext);
  if (!frame || !fileOf(frame)) return null;
  const url = sourceUrl(template, frame);
  const text = (
    <>
      <span class="location-file">{fileOf(frame)}</span>
      {frame.line ? `:${frame.line}` : ""}
    </>
  );
  const shared = { class: "location", tabIndex: tabbable ? 0 : -1, children: text };
  if (url) {
    const target = url.startsWith("http") ? "_blank" : undefined;
    return <a {...shared} href={url} target={target} rel="noreferrer" title="Open the source" />;
  }
  if (!configure || !hasSource(frame)) return <span class="location">{text}</span>;
  return (
    <button
      {...shared}
      class="location bare"
      title="Set up links to the source"
      onClick={configure}
    />
  );
}

export function FrameLine({
  frame,
  name,
  app,
}: {
  frame?: Frame | null;
  name?: string;
  app?: boolean;
}) {
  return (
    <span class="frame-line">
      <FrameName name={name ?? frame?.method ?? ""} app={app} />
      <SourceLink frame={frame} />
    </span>
  );
}
