import type { Summary } from "../../api/types";
import { Note } from "../../components/states";
import { useScope } from "../../hooks/scope";
import { hidesCountedLoops } from "../../logic/jvms";

/** A share of the running time that is too small to speak of. */
const LITTLE = 0.05;

/** For a profile of running threads. */
export function BiasNote({ summary }: { summary: Summary }) {
  const { route, selectedJvms } = useScope();
  if (!(route.cpu || route.activity === "running") || route.capture) return null;
  const severe = selectedJvms.find(hidesCountedLoops);
  const share = summary.memory_share ?? 0;
  const fromMemory =
    share >= LITTLE &&
    `${Math.round(100 * share)}% of this time was read from memory, without safepoint bias. `;
  if (share > (severe ? 0.5 : 1 - LITTLE))
    return (
      <Note>
        {fromMemory}
        {severe &&
          !severe.flags?.includes("-XX:+DebugNonSafepoints") &&
          "A loop that was inlined can still be charged to its caller, unless the JVM has -XX:+DebugNonSafepoints."}
      </Note>
    );
  return severe ? (
    <Note warn>
      <b>Safepoint bias is severe here.</b> With {severe.collector ?? "this JVM's collector"} on
      Java {severe.java_version}, compiled counted loops have no safepoint, so a dump can miss a hot
      loop entirely and give its time to its caller. {fromMemory}
    </Note>
  ) : (
    <Note>
      Dumps see running code only at safepoints, so time can be given to a nearby line or to a
      caller. {fromMemory || "A capture, or source = memory, samples without that bias."}
    </Note>
  );
}
