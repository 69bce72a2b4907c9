#include "jvm/reader/trial.h"

#include "jvm/reader/reader.h"

enum { TIMEOUT_MS = 10000 };

static void explain(ReaderTrial *trial, const char *cause, const char *result, const char *why) {
    trial->cause = cause;
    trial->reason = g_strconcat(result, ": ", why, NULL);
    char *end = strstr(trial->reason, "; ");
    if (end) {
        *end = '\0';
        trial->fix = end + strlen("; ");
    }
}

void reader_try(Broker *broker, const Candidate *candidate, ReaderTrial *trial) {
    g_autoptr(Reader) reader =
        reader_new(broker, candidate->info->pid, candidate->facts.start_ticks);
    g_autoptr(GError) error = NULL;
    const ReaderGreeting *greeting = reader_connect(reader, TIMEOUT_MS, &error);
    if (!greeting) {
        explain(trial, "no-memory",
                "it is sampled by dumps alone, without lock owners and pool levels",
                error->message);
        return;
    }
    trial->can_read = TRUE;
    trial->can_sample_running = !greeting->sampling_error;
    trial->knows_inlined_loops = greeting->knows_inlined_loops;
    if (greeting->sampling_error) {
        g_autofree char *why = reader_explain_sampling_error(greeting->sampling_error);
        explain(trial, "no-perf-events", "while it is busy, it is sampled by dumps alone", why);
    }
}
