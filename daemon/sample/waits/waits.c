#include "sample/waits/waits.h"

#include "sample/waits/lock_holders.h"
#include "sample/waits/peers.h"
#include "sample/waits/pool_levels.h"

struct Waits {
    MemoryClient *memory;
    Calls *calls;
    Peers *peers;
    PoolTracker *pools;
};

Waits *waits_new(Broker *broker, const Candidate *candidate, MemoryClient *memory) {
    Waits *waits = g_new0(Waits, 1);
    waits->memory = memory;
    waits->calls = calls_open(broker, candidate->info->pid, candidate->facts.start_ticks);
    waits->peers = peers_new(waits->calls, memory->meter);
    waits->pools = pool_tracker_new();
    return waits;
}

void waits_free(Waits *waits) {
    pool_tracker_free(waits->pools);
    peers_free(waits->peers);
    calls_close(waits->calls);
    g_free(waits);
}

void waits_stop(Waits *waits) {
    calls_stop(waits->calls);
}

/* A sample from memory has already been judged by its source. */
static const char *why_no_memory(const Waits *waits, const Dump *dump) {
    return dump->taken_by == TAKEN_BY_MEMORY ? NULL : memory_client_why_untrusted(waits->memory);
}

static void explain(GString *note, const char *lack, const char *why) {
    if (why)
        g_string_append_printf(note, "%s%s: %s", note->len ? ". Also, " : "", lack, why);
}

static const char *message_of(const GError *error) {
    return error ? error->message : NULL;
}

static const char *why_no_queue(const Dump *dump) {
    for (guint i = 0; i < dump->pool_levels->len; i++) {
        if (g_array_index(dump->pool_levels, PoolLevel, i).queued < 0)
            return "jstrata does not know the class of a pool's queue, or a collection was running";
    }
    return NULL;
}

static void explain_texts(GString *note, const Waits *waits, const Dump *dump) {
    static const char *const LACKS[LACK_COUNT] = {
        [LACK_NO_FIELD] = "the fields that the rules name have no text",
        [LACK_NOT_KEPT] = "the JIT compiler has not kept the argument that leads to them",
        [LACK_CHANGED] = "their threads or the collector went on while they were read",
        [LACK_UNMASKABLE] = "they cannot be masked with certainty",
    };
    const MemoryClient *memory = waits->memory;
    if (!memory->service->read_requests)
        return;
    const char *why = memory->reads_requests ? why_no_memory(waits, dump)
                                             : "they can be read only after a restart of jstrata";
    explain(note, "statements and requests are missing", why);
    for (TextLack lack = 0; !why && lack < LACK_COUNT; lack++)
        explain(note, "some statements or requests are missing",
                memory->lacks & 1U << lack ? LACKS[lack] : NULL);
}

/* Gives what is missing and why, or NULL. */
static char *add_waits(Waits *waits, Dump *dump) {
    MemoryClient *memory = waits->memory;
    g_autoptr(GError) calls_error = NULL, memory_error = NULL;
    g_autoptr(Inquiry) inquiry =
        inquiry_new(dump, memory->meter->tasks, monotonic_us(&SYSTEM_CLOCK));
    gboolean may_read = !why_no_memory(waits, dump);
    if (may_read)
        lock_holders_ask(inquiry);
    peers_ask(waits->peers, inquiry, &calls_error);
    if (may_read)
        pool_tracker_ask(waits->pools, inquiry);

    g_autoptr(GArray) answers =
        may_read && inquiry->asked.count
            ? memory_client_ask(memory, &inquiry->asked, dump, &memory_error)
            : NULL;
    answers = answers ?: g_array_new(FALSE, FALSE, sizeof(Answer));
    lock_holders_apply(inquiry, answers);
    const char *why_no_peers = peers_apply(waits->peers, inquiry, answers);
    if (may_read)
        pool_tracker_apply(waits->pools, inquiry, answers);
    calls_stop_if_idle(waits->calls);

    GString *note = g_string_new(NULL);
    if (!tasks_have_exact_times(inquiry->tasks))
        explain(note, "peers and lock owners are missing",
                "the kernel does not count each thread's turns on a CPU");
    explain(note, "some peers are missing", message_of(calls_error) ?: why_no_peers);
    explain(note, "lock owners and pool levels are missing",
            message_of(memory_error) ?: why_no_memory(waits, dump));
    explain(note, "some queue lengths are missing", memory_error ? NULL : why_no_queue(dump));
    explain_texts(note, waits, dump);
    return g_string_free(note, !note->len);
}

typedef struct {
    Source source;
    Source *inner;
    Waits *waits;
} Wrapper;

static void take(Source *source, const SourceRequest *request, SourceResult *result) {
    Wrapper *wrapper = (Wrapper *)source;
    wrapper->inner->take(wrapper->inner, request, result);
    if (result->dump)
        result->waits_note = add_waits(wrapper->waits, result->dump);
}

static const char *why_unavailable(Source *source) {
    Source *inner = ((Wrapper *)source)->inner;
    return inner->why_unavailable ? inner->why_unavailable(inner) : NULL;
}

static void free_wrapper(Source *source) {
    Source *inner = ((Wrapper *)source)->inner;
    inner->free(inner);
    g_free(source);
}

Source *waits_wrap(Waits *waits, Source *source) {
    Wrapper wrapper = {{take, why_unavailable, free_wrapper}, source, waits};
    return g_memdup2(&wrapper, sizeof wrapper);
}
