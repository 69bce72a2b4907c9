#include "sample/sources/memory_threads.h"

#include <poll.h>
#include <stdlib.h>

#define CROWDED_US (60 * SECOND_US)

enum { FEW_UNREAD = 2, FEW_UNREAD_PERCENT = 2, EXIT_GRACE_MS = 100 };

typedef struct {
    Source source;
    MemoryClient *client;
} MemorySource;

static MemoryClient *client_of(Source *source) {
    return ((MemorySource *)source)->client;
}

static void fail_with(SourceResult *result, const char *cause) {
    g_clear_pointer(&result->dump, dump_unref);
    result->outcome = SAMPLE_FAILED;
    result->failure.reason = g_strconcat("its memory could not be read: ", cause, NULL);
}

/* Its memory goes a moment before the process does. */
static gboolean has_exited(const MemoryClient *client) {
    struct pollfd exit = {.fd = client->meter->candidate->exit_fd, .events = POLLIN};
    return poll(&exit, 1, EXIT_GRACE_MS) > 0;
}

static gboolean read_threads(MemoryClient *client, ReadKind kind, SourceResult *result) {
    g_autoptr(GError) error = NULL;
    result->ended_us = client->used_us = monotonic_us(client->clock);
    result->dump = memory_client_read(client, kind, &error);
    result->elapsed_us = monotonic_us(client->clock) - result->ended_us;
    if (!result->dump)
        fail_with(result, error->message);
    if (!result->dump &&
        (reader_prospect(client->reader) == PROSPECT_CANCELLED || has_exited(client)))
        result->outcome = SAMPLE_CANCELLED;
    return result->dump != NULL;
}

/* The collector's threads are no Java threads, so the reader does not list them. They never have a
 * stack, and the kernel has their CPU time, so the last dump tells all else about them. */
static void add_vm_threads(Dump *read, const Dump *dump, const Tasks *tasks) {
    for (guint i = 0; dump && i < dump->threads->len; i++) {
        const Thread *thread = dump_thread(dump, i);
        if (thread->id < 0 && !thread->stack && tasks_has_thread(tasks, thread->os_tid)) {
            Thread *copy = dump_add_thread(read, thread->name, -1);
            copy->id = thread->id;
            copy->os_tid = thread->os_tid;
        }
    }
}

/* Rollups know no dumps, yet a tree must tell whether its running time is biased. To mark the other
 * threads too would make them differ from one sample to the next, which costs space. */
static void mark_running_threads(Dump *read) {
    for (guint i = 0; i < read->threads->len; i++) {
        Thread *thread = dump_thread(read, i);
        if (thread->state == STATE_RUNNABLE && thread->stack && thread->kernel != KERNEL_ASLEEP)
            thread->taken_by = TAKEN_BY_MEMORY;
    }
}

static gboolean read_platform_threads(MemoryClient *client, SourceResult *result) {
    if (!read_threads(client, READ_PLATFORM_THREADS, result))
        return FALSE;
    result->dump->source = SOURCE_ATTACH;
    result->caveat = memory_client_caveat(client);
    add_vm_threads(result->dump, client->last_dump, client->meter->tasks);
    tasks_annotate(client->meter->tasks, result->dump);
    mark_running_threads(result->dump);
    return TRUE;
}

static gboolean is_forced(const MemoryClient *client) {
    return client->service->source == SOURCE_CHOICE_MEMORY;
}

/* Running threads that get no CPU stay unread. Fewer samples mislead less than partial ones. */
static void take_regular(Source *source, G_GNUC_UNUSED const SourceRequest *request,
                         SourceResult *result) {
    MemoryClient *client = client_of(source);
    if (!read_platform_threads(client, result) || is_forced(client))
        return;
    const Dump *dump = result->dump;
    if (dump->unread_threads > MAX(FEW_UNREAD, dump->threads->len * FEW_UNREAD_PERCENT / 100)) {
        client->crowded_until_us = monotonic_us(client->clock) + CROWDED_US;
        fail_with(result, "too many threads were unread");
    }
}

/* A JVM that has hung since before we found it has given no dump to check against. Its stacks
 * matter most, so they are taken if the reader is known to be right on its JDK. */
static void take_fallback(Source *source, const SourceRequest *request, SourceResult *result) {
    MemoryClient *client = client_of(source);
    const char *doubt = memory_client_why_untrusted(client);
    if (doubt && !request->is_unresponsive)
        fail_with(result, doubt);
    else if (read_platform_threads(client, result) && doubt &&
             !reader_is_tested_on(client->greeting.jdk))
        fail_with(result, "jstrata has not been tested on its JDK");
}

static void take_virtual_threads(Source *source, const SourceRequest *request,
                                 SourceResult *result) {
    if (!read_threads(client_of(source), READ_VIRTUAL_THREADS, result))
        return;
    result->whole_dump = dump_new();
    result->dump->source = result->whole_dump->source = SOURCE_VIRTUAL;
    const Dump *parts[] = {request->last_dump, result->dump};
    for (size_t part = 0; part < G_N_ELEMENTS(parts); part++)
        for (guint i = 0; i < parts[part]->threads->len; i++)
            dump_copy_thread(result->whole_dump, parts[part], dump_thread(parts[part], i));
}

static const char *why_not_complete(Source *source) {
    const MemoryClient *client = client_of(source);
    const char *doubt = memory_client_why_untrusted(client);
    if (doubt)
        return doubt;
    if (!is_forced(client) && monotonic_us(client->clock) < client->crowded_until_us)
        return "its memory is not read for now: too many of its threads were waiting for a CPU, "
               "and could not be read";
    return meter_is_busy(client->meter) ? client->sampling_problem : NULL;
}

static const char *why_no_fallback(Source *source) {
    return memory_client_why_forbidden(client_of(source)) ?: client_of(source)->problem;
}

static const char *why_no_virtual_threads(Source *source) {
    const char *version = client_of(source)->jvm->java_version;
    if (strtol(version ?: "", NULL, 10) < FIRST_JDK_WITH_VIRTUAL_THREADS)
        return "its JDK is older than 21";
    return memory_client_why_untrusted(client_of(source));
}

static Source *source_new(Source functions, MemoryClient *client) {
    functions.free = (void (*)(Source *))g_free;
    return g_memdup2(&(MemorySource){functions, client}, sizeof(MemorySource));
}

Source *memory_threads_new(MemoryClient *client) {
    return source_new((Source){take_regular, why_not_complete, NULL}, client);
}

Source *memory_fallback_new(MemoryClient *client) {
    return source_new((Source){take_fallback, why_no_fallback, NULL}, client);
}

Source *memory_virtual_threads_new(MemoryClient *client) {
    return source_new((Source){take_virtual_threads, why_no_virtual_threads, NULL}, client);
}
