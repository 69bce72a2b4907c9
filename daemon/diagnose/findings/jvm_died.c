/* jvm_died */
#include "diagnose/findings/detectors.h"
#include "util/text.h"
#include "util/units.h"

#include <signal.h>

/* Gives the word for the cause. */
static const char *say_death(Report *report, const Diagnosis *diagnosis, const JvmExit *ending) {
    if (ending->oom_killed) {
        gint64 rss = diagnosis->undumped.values[METRIC_RSS];
        say(report, "The kernel killed the JVM for lack of memory");
        if (rss > 0)
            say(report, "; it last had %s resident", format_size(rss).text);
        return "oom_kill";
    }
    if (ending->crash_log) {
        g_autofree char *path = g_utf8_make_valid(ending->crash_log, -1);
        say(report, "The JVM crashed, and wrote ");
        say_name(report, path);
        report_fact(report, "crash_log", json_string(path));
        return "crash";
    }
    if (ending->out_of_memory) {
        say(report, "The JVM ended after an OutOfMemoryError");
        return "out_of_memory";
    }
    if (ending->signal) {
        say(report, "The JVM was ended by signal %d (%s)", ending->signal,
            g_strsignal(ending->signal));
        report_fact(report, "signal", json_integer(ending->signal));
        return ending->signal == SIGKILL ? "killed" : "signal";
    }
    if (ending->abrupt) {
        say(report, "The JVM ended without shutting down, as it does when it is killed");
        return "killed";
    }
    if (ending->during_dump) {
        say(report, "The JVM exited unexpectedly");
        return "unknown";
    }
    say(report, "The JVM exited while it was short of heap");
    return "exit_in_gc_pressure";
}

static void say_heap_dump(Report *report, const JvmExit *ending) {
    say(report, " %s heap dump: ", ending->out_of_memory ? "It left a" : "Earlier, it wrote a");
    text_append_printable(report->text, ending->heap_dump);
    say(report, ". To see what held the memory, run jstrata heap analyze on that file.");
    report_fact(report, "heap_dump", json_string(ending->heap_dump));
}

void detect_jvm_died(Diagnosis *diagnosis, const JvmExit *ending) {
    Episodes *episodes = diagnosis->episodes;
    const Episode *pressure = episodes_find(episodes, KIND_GC_PRESSURE);
    gboolean out_of_heap = pressure && pressure->report->severity == SEVERITY_CRITICAL;
    if (!ending->abrupt && !ending->oom_killed && !ending->crash_log && !ending->during_dump &&
        !ending->out_of_memory && !out_of_heap)
        return;
    Report *report = report_new(diagnosis->tracker, SEVERITY_CRITICAL);
    report_fact(report, "cause", json_string(say_death(report, diagnosis, ending)));
    say(report, ".");
    if (episodes_find(episodes, KIND_UNRESPONSIVE))
        say(report, " It had stopped answering before.");
    else if (ending->during_dump)
        say(report, " It died during a dump, which may have been the cause.");
    if (ending->heap_dump)
        say_heap_dump(report, ending);
    report_fact(report, "during_dump", json_boolean(ending->during_dump));
    point_to_last_stacks(report, diagnosis->tracker);

    /* A death is never a mere symptom: it is alerted whatever came before. */
    Observation observation = {.kind = KIND_JVM_DIED, .subject = 1, .time_ms = ending->time_ms};
    episodes_set_report(episodes, episodes_observe(episodes, observation), report, 0, NULL);
}
