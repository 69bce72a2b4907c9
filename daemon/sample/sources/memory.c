#include "sample/sources/memory.h"

#include "sample/sources/compare.h"
#include "util/error.h"

#define CHECK_AGAIN_US (600 * SECOND_US)
#define SAME_CHOICE_US (3600 * SECOND_US)
#define FIRST_RETRY_US (SECOND_US / 4)
#define TIMEOUT_MS (10 * SECOND_MS)

enum {
    /* How long a running thread may take to get a CPU, or a collection to end. */
    LEAST_PATIENCE_MS = 100,
    MOST_PATIENCE_MS = 500,
    YOUNG_MS = 5000,
    /* Each takes about 400 bytes in the reader, which must stay under 10 MB. */
    MOST_VIRTUAL_THREADS = 11000,
    MOST_FAILURES = 3,
    /* A thread can run between two reads before the kernel has counted it, so one proves nothing.
     */
    MOST_MISMATCHES = 2,
};

MemoryClient *memory_client_new(const Clock *clock, Broker *broker, const Candidate *candidate,
                                Meter *meter, MemoryNoticeFunc notify, gpointer data) {
    const JvmInfo *jvm = candidate->info;
    MemoryClient client = {
        .clock = clock,
        .jvm = jvm,
        .meter = meter,
        .reader = broker ? reader_new(broker, jvm->pid, candidate->facts.start_ticks) : NULL,
        .choice = g_random_int(),
        .notify = notify,
        .data = data,
    };
    return g_memdup2(&client, sizeof client);
}

void memory_client_free(MemoryClient *client) {
    g_clear_pointer(&client->reader, reader_free);
    g_clear_pointer(&client->last_dump, dump_unref);
    g_free(client->problem);
    g_free(client->sampling_problem);
    g_free(client);
}

void memory_client_set_places(MemoryClient *client, const TextPlaces *places) {
    client->reads_requests = places != NULL;
    client->lacks = 0;
    if (client->reader)
        reader_set_places(client->reader, places);
}

void memory_client_stop(MemoryClient *client) {
    if (client->reader)
        reader_stop(client->reader);
}

void memory_client_cancel(MemoryClient *client) {
    if (client->reader)
        reader_cancel(client->reader);
}

/* Only a read gives the stack and the request of a busy thread at one moment. */
const char *memory_client_why_preferred(const MemoryClient *client) {
    if (client->service->source == SOURCE_CHOICE_MEMORY)
        return "source = memory is set";
    return client->reads_requests ? "read-requests = true is set" : NULL;
}

const char *memory_client_why_forbidden(const MemoryClient *client) {
    if (client->service->source == SOURCE_CHOICE_DUMP)
        return "source = dump is set";
    if (!client->reader)
        return "its memory can be read only after a restart of jstrata";
    return client->is_rejected ? client->problem : NULL;
}

const char *memory_client_why_untrusted(const MemoryClient *client) {
    const char *forbidden = memory_client_why_forbidden(client);
    if (forbidden || client->is_verified)
        return forbidden;
    if (client->problem || client->service->source == SOURCE_CHOICE_MEMORY)
        return client->problem;
    return "its memory has not been compared with a dump yet";
}

static void distrust(MemoryClient *client, const char *why) {
    g_free(client->problem);
    client->problem = g_strconcat("its memory is not read: ", why, NULL);
    client->is_verified = FALSE;
}

static void reject(MemoryClient *client, const char *why) {
    distrust(client, why);
    client->is_rejected = TRUE;
    reader_stop(client->reader);
    client->notify(client->problem, client->data);
}

/* In its first moments, a JVM has not filled in the tables that describe it. */
static gboolean is_young(const MemoryClient *client) {
    return clock_now_ms() - client->jvm->started_ms < YOUNG_MS;
}

/* After failures it rests until the next check. */
static void count_failure(MemoryClient *client, const GError *error) {
    ReaderProspect prospect = reader_prospect(client->reader);
    if (prospect == PROSPECT_NONE || (prospect == PROSPECT_IF_STARTING && !is_young(client))) {
        reject(client, error->message);
    } else if (prospect != PROSPECT_CANCELLED && ++client->failures == MOST_FAILURES) {
        if (client->is_verified)
            client->next_check_us = 0;
        distrust(client, error->message);
        if (!is_young(client))
            client->notify(client->problem, client->data);
    }
}

static void note_sampling_error(MemoryClient *client, int error_number) {
    if (!error_number || client->sampling_problem)
        return;
    g_autofree char *why = reader_explain_sampling_error(error_number);
    client->sampling_problem = g_strconcat("its running threads cannot be read: ", why, NULL);
    client->notify(client->sampling_problem, client->data);
}

static gboolean connect_reader(MemoryClient *client, GError **error) {
    const ReaderGreeting *greeting = reader_connect(client->reader, TIMEOUT_MS, error);
    if (!greeting)
        return FALSE;
    client->greeting = *greeting;
    /* The broker cannot always see that flag from outside. */
    if (greeting->attach_is_disabled && client->service->source != SOURCE_CHOICE_MEMORY) {
        reject(client, OBSTACLES[OBSTACLE_ATTACH_DISABLED].reason);
        return fail(error, ERROR_FORBIDDEN, "%s", client->problem);
    }
    note_sampling_error(client, greeting->sampling_error);
    return TRUE;
}

/* The same virtual threads are taken for a while, so that findings can follow them. */
static ReaderRequest make_request(const MemoryClient *client, ReadKind kind) {
    return (ReaderRequest){
        .kind = kind,
        .patience_ms = CLAMP(client->service->interval_ms / 2, LEAST_PATIENCE_MS, MOST_PATIENCE_MS),
        .most_virtual = MOST_VIRTUAL_THREADS,
        .choice = client->choice + (guint)(monotonic_us(client->clock) / SAME_CHOICE_US)};
}

Dump *memory_client_read(MemoryClient *client, ReadKind kind, GError **error) {
    g_autoptr(GError) cause = NULL;
    ReaderRequest request = make_request(client, kind);
    EndRecord end = {0};
    Dump *dump = connect_reader(client, &cause)
                     ? reader_read(client->reader, &request, &end, TIMEOUT_MS, &cause)
                     : NULL;
    if (!dump) {
        /* A busy collector is no fault of the reader's. */
        if (!client->is_rejected && end.problem != READER_HEAP_MOVES)
            count_failure(client, cause);
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    client->failures = 0;
    if (!client->mismatches)
        g_clear_pointer(&client->problem, g_free);
    client->lacks = end.lacks | (kind == READ_VIRTUAL_THREADS ? client->lacks : 0);
    note_sampling_error(client, end.sampling_error);
    return dump;
}

GArray *memory_client_ask(MemoryClient *client, const WaitQuestions *asked, Dump *dump,
                          GError **error) {
    g_autoptr(GError) cause = NULL;
    ReaderRequest request = {.kind = READ_WAITS, .patience_ms = LEAST_PATIENCE_MS};
    client->asked_us = monotonic_us(client->clock);
    GArray *answers = connect_reader(client, &cause)
                          ? reader_ask(client->reader, &request, asked, dump, TIMEOUT_MS, &cause)
                          : NULL;
    if (answers) {
        client->failures = 0;
        return answers;
    }
    if (!client->is_rejected)
        count_failure(client, cause);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

/* A reader that nothing has relied on since its last check needs no new one. */
gboolean memory_client_needs_check(const MemoryClient *client) {
    return !memory_client_why_forbidden(client) &&
           monotonic_us(client->clock) >= client->next_check_us &&
           (!client->is_verified || client->used_us > client->checked_us);
}

static void count_mismatch(MemoryClient *client, const char *thread) {
    g_autofree char *why =
        g_strdup_printf("the stack of thread \"%s\" differs from that in a dump", thread);
    if (++client->mismatches < MOST_MISMATCHES)
        distrust(client, why);
    else
        reject(client, why);
}

void memory_client_check(MemoryClient *client, const Dump *before, const Dump *dump,
                         const Dump *after) {
    gint64 now_us = monotonic_us(client->clock);
    StackComparison result = {0};
    if (before && dump && after)
        result = compare_stacks(before, dump, after);
    if (result.differing) {
        count_mismatch(client, result.differing->name);
    } else if (result.equal) {
        client->is_verified = TRUE;
        client->mismatches = 0;
        client->retry_us = 0;
        client->checked_us = now_us;
        client->next_check_us = now_us + CHECK_AGAIN_US;
        g_clear_pointer(&client->problem, g_free);
    } else {
        client->retry_us = CLAMP(2 * client->retry_us, FIRST_RETRY_US, CHECK_AGAIN_US);
        client->next_check_us = now_us + client->retry_us;
    }
}

const char *memory_client_caveat(const MemoryClient *client) {
    if (client->sampling_problem)
        return client->sampling_problem;
    if (!client->is_verified)
        return "it has given no dump to check those stacks against";
    if (!client->greeting.knows_inlined_loops)
        return "a loop that was inlined can be charged to its caller, unless the JVM has "
               "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints";
    return NULL;
}
