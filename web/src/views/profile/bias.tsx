import { Note } from "../../components/states";
import { useScope } from "../../hooks/scope";
import { hidesCountedLoops } from "../../logic/jvms";

/** For a profile of the running threads of dumps. */
export function BiasNote() {
  const { route, selectedJvms } = useScope();
  if (!(route.cpu || route.activity === "running") || route.capture) return null;
  const severe = selectedJvms.find(hidesCountedLoops);
  return severe ? (
    <Note warn>
      <b>Safepoint bias is severe here.</b> With {severe.collector ?? "this JVM's collector"} on
      Java {severe.java_version}, compiled counted loops have no safepoint, so a hot loop can be
      missed entirely and its time given to its caller.
    </Note>
  ) : (
    <Note>
      Dumps see running code only at safepoints, so time can be given to a nearby line or to a
      caller. A capture samples without that bias.
    </Note>
  );
}
