#include "sample/sources/checked_dumps.h"

#include "sample/sources/compare.h"

#define IDLE_READER_US (30 * SECOND_US)

enum { FIRST_JDK_TO_PRINT_MOUNTED_THREADS = 25 };

typedef struct {
    Source source;
    Source *thread_dumps;
    MemoryClient *client;
} CheckedDumps;

static const char *why_unavailable(Source *source) {
    const MemoryClient *client = ((CheckedDumps *)source)->client;
    return memory_client_needs_check(client) ? NULL : memory_client_why_preferred(client);
}

/* An idle JVM has no running threads to be wrong about, and so needs no reader. */
static Additions choose_additions(const MemoryClient *client, const SourceRequest *request) {
    const ReaderGreeting *greeting = &client->greeting;
    if (!client->is_verified || memory_client_why_forbidden(client))
        return (Additions){0};
    return (Additions){
        .running = greeting->loops_lack_safepoints && meter_is_busy(client->meter) &&
                   !client->sampling_problem,
        .carriers = client->service->virtual_threads &&
                    greeting->jdk >= FIRST_JDK_WITH_VIRTUAL_THREADS &&
                    greeting->jdk < FIRST_JDK_TO_PRINT_MOUNTED_THREADS,
        .native_frames = request->has_finding,
        .requests = client->reads_requests,
    };
}

/* NULL for none. */
static const char *describe_additions(Additions additions) {
    if (additions.running)
        return "its running threads are read from memory, because a dump sees them only at "
               "safepoints";
    if (additions.carriers)
        return "its mounted virtual threads are read from memory, because a dump leaves them out";
    if (additions.requests)
        return "the statements and requests of its waiting threads are read from memory";
    return additions.native_frames
               ? "its native frames are read from memory while a finding is open"
               : NULL;
}

static guint count_texts(const Dump *dump) {
    guint count = 0;
    for (guint i = 0; i < dump->threads->len; i++) {
        const Call *call = &dump_thread(dump, i)->call;
        count += (call->statement != NULL) + (call->request != NULL);
    }
    return count;
}

static void complete(MemoryClient *client, Dump *read, Additions additions, SourceResult *result) {
    g_autoptr(Dump) dump = result->dump;
    tasks_annotate(client->meter->tasks, read);
    result->dump = merge_with_read(dump, read, additions);
    if (count_texts(result->dump) < count_texts(read))
        client->lacks |= 1U << LACK_CHANGED;
    result->caveat = additions.running || additions.carriers ? memory_client_caveat(client) : NULL;
    client->used_us = monotonic_us(client->clock);
}

static void take(Source *source, const SourceRequest *request, SourceResult *result) {
    CheckedDumps *dumps = (CheckedDumps *)source;
    MemoryClient *client = dumps->client;
    gboolean checks = memory_client_needs_check(client);
    g_autoptr(Dump) before = checks || describe_additions(choose_additions(client, request))
                                 ? memory_client_read(client, READ_PLATFORM_THREADS, NULL)
                                 : NULL;
    dumps->thread_dumps->take(dumps->thread_dumps, request, result);
    if (checks && !client->is_rejected) {
        g_autoptr(Dump) after =
            before && result->dump ? memory_client_read(client, READ_PLATFORM_THREADS, NULL) : NULL;
        memory_client_check(client, before, result->dump, after);
    }
    if (!result->dump)
        return;
    /* After a long wait, the read is too old to be part of this dump. */
    Additions additions = choose_additions(client, request);
    if (before && result->elapsed_us < OVERDUE_US &&
        (result->why_memory = describe_additions(additions)))
        complete(client, before, additions, result);
    g_clear_pointer(&client->last_dump, dump_unref);
    client->last_dump = dump_ref(result->dump);
    if (client->service->source != SOURCE_CHOICE_MEMORY &&
        monotonic_us(client->clock) - MAX(client->used_us, client->asked_us) > IDLE_READER_US)
        memory_client_stop(client);
}

static void free_source(Source *source) {
    Source *thread_dumps = ((CheckedDumps *)source)->thread_dumps;
    thread_dumps->free(thread_dumps);
    g_free(source);
}

Source *checked_dumps_new(Source *thread_dumps, MemoryClient *client) {
    CheckedDumps dumps = {.source = {take, why_unavailable, free_source},
                          .thread_dumps = thread_dumps,
                          .client = client};
    return g_memdup2(&dumps, sizeof dumps);
}
