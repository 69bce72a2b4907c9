import type { Call } from "../api/call-types";
import { linkTo } from "../hooks/route";
import { callParts } from "../logic/calls";

/** What a thread waits for and works on. Each value leads to the time spent on it. */
export function CallText({ call }: { call: Call }) {
  const parts = callParts(call);
  if (!parts.length) return null;
  return (
    <p class="call">
      {parts.map(({ words, key, value, remark }, index) => (
        <>
          {index ? `, ${words}` : words}{" "}
          <a href={linkTo({ view: "calls", "calls-by": key, category: value })}>
            <code>{value}</code>
          </a>
          {remark && ` (${remark})`}
        </>
      ))}
    </p>
  );
}
