/* probe PID: reads one JVM as the daemon does, for tests and benchmarks. Each line of input is
 * answered with a line of JSON.
 *
 *   dump                    a thread dump
 *   platform                a sample from memory
 *   virtual MOST            a sample of virtual threads
 *   tally KIND COUNT NAME   that many samples: how often the threads whose names begin with NAME
 *                           had each stack; * stands for all */
#include <stdio.h>
#include <stdlib.h>

#include "jvm/broker/channel.h"
#include "jvm/broker/target.h"
#include "jvm/reader/reader.h"
#include "parse/threads/threaddump.h"
#include "util/json.h"

enum { TIMEOUT_MS = 60000, PATIENCE_MS = 2000, DAEMON_PATIENCE_MS = 100 };

static json_t *stack_json(const Stack *stack) {
    json_t *frames = json_array();
    for (guint i = 0; stack && i < stack->depth; i++) {
        const Frame *frame = stack->frames[i];
        json_array_append_new(frames, json_pack("[ss?i]", frame->method, frame->file, frame->line));
    }
    return frames;
}

static json_t *thread_json(const Dump *dump, const Thread *thread) {
    static const char *const ROLES[] = {"held", "entering", "parked", "class_init", "condition"};
    json_t *locks = json_array();
    for (guint i = 0; i < thread->lock_count; i++) {
        const Lock *lock = thread_lock(dump, thread, i);
        json_array_append_new(locks, json_pack("{sssssisIsI}", "role", ROLES[lock->role], "class",
                                               lock->class_name, "depth", lock->depth, "address",
                                               (json_int_t)lock->address, "owner",
                                               (json_int_t)lock->owner_id));
    }
    const char *state =
        thread->state == STATE_CLASS_INIT ? "CLASS_INIT" : thread_state_name(thread->state);
    return json_pack(
        "{sIsIssss?sbsbsbsbsIsIsososs?}", "id", (json_int_t)thread->id, "tid",
        (json_int_t)thread->os_tid, "name", thread->name, "state", state, "daemon",
        thread->is_daemon, "deadlocked", thread->deadlocked, "sampled",
        thread->kernel == KERNEL_RUNNING, "truncated", thread->stack && thread->stack->truncated,
        "carried", (json_int_t)thread->carried_id, "cpu_us", (json_int_t)thread->total_cpu_us,
        "frames", stack_json(thread->stack), "locks", locks, "native", thread->native_frames);
}

static json_t *result_json(const Dump *dump, const EndRecord *end, const GError *error) {
    json_t *threads = json_array();
    for (guint i = 0; dump && i < dump->threads->len; i++)
        json_array_append_new(threads, thread_json(dump, dump_thread(dump, i)));
    return json_pack("{ss?sosisisisi}", "error", error ? error->message : NULL, "threads", threads,
                     "unread", end->unread, "walked", end->walked, "one_in", end->one_in,
                     "sampling_error", end->sampling_error);
}

static json_t *take_dump(Target *target) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(DumpParser) parser = dump_parser_new();
    g_autoptr(Dump) dump = NULL;
    if (target_ask(target, &(BrokerRequest){REQUEST_THREADS}, text, TIMEOUT_MS, &error))
        dump = dump_parser_read(parser, text->str, text->len, &error);
    return result_json(dump, &(EndRecord){0}, error);
}

static ReaderRequest request_for(const char *kind, guint most) {
    return (ReaderRequest){.kind = g_str_equal(kind, "virtual") ? READ_VIRTUAL_THREADS
                                                                : READ_PLATFORM_THREADS,
                           .patience_ms = PATIENCE_MS,
                           .most_virtual = most ?: READER_THREADS,
                           .choice = g_random_int()};
}

static json_t *read_memory(Reader *reader, ReaderRequest request) {
    g_autoptr(GError) error = NULL;
    EndRecord end;
    g_autoptr(Dump) dump = reader_read(reader, &request, &end, TIMEOUT_MS, &error);
    return result_json(dump, &end, error);
}

static void count_thread(json_t *counts, const Dump *dump, const Thread *thread) {
    g_autofree char *key =
        g_strdup_printf("%" G_GINT64_MODIFIER "x %d %s", thread->stack ? thread->stack->hash : 0,
                        thread->state, thread->name);
    json_t *entry = json_object_get(counts, key);
    if (!entry)
        json_object_set_new(counts, key, entry = thread_json(dump, thread));
    json_int_t count = json_integer_value(json_object_get(entry, "count"));
    json_object_set_new(entry, "count", json_integer(count + 1));
}

static json_t *tally(Reader *reader, ReaderRequest request, guint count, const char *name) {
    json_t *counts = json_object();
    guint unread = 0, failures = 0;
    request.patience_ms = DAEMON_PATIENCE_MS;
    for (guint i = 0; i < count; i++) {
        EndRecord end;
        g_autoptr(Dump) dump = reader_read(reader, &request, &end, TIMEOUT_MS, NULL);
        unread += end.unread;
        failures += !dump;
        for (guint k = 0; dump && k < dump->threads->len; k++) {
            if (*name == '*' || g_str_has_prefix(dump_thread(dump, k)->name, name))
                count_thread(counts, dump, dump_thread(dump, k));
        }
    }
    return json_pack("{sosisi}", "stacks", counts, "unread", unread, "failures", failures);
}

static guint number(const char *text) {
    return text ? strtoul(text, NULL, 10) : 0;
}

static json_t *obey(Reader *reader, Target *target, char **words) {
    if (g_str_equal(words[0], "dump"))
        return take_dump(target);
    if (g_str_equal(words[0], "tally") && g_strv_length(words) == 4)
        return tally(reader, request_for(words[1], 0), number(words[2]), words[3]);
    return read_memory(reader, request_for(words[0], number(words[1])));
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Broker) broker = argc == 2 ? broker_start(PERMIT_MEMORY, (RunAs){0}, &error) : NULL;
    if (!broker) {
        g_printerr("%s\n", error ? error->message : "usage: probe PID");
        return EXIT_FAILURE;
    }
    int pid = (int)number(argv[1]), handles[HANDLE_COUNT];
    BrokerFacts facts;
    broker_survey(broker, pid, &facts, handles);
    for (int i = 0; i < HANDLE_COUNT; i++)
        channel_close(&handles[i]);
    g_autoptr(Reader) reader = reader_new(broker, pid, facts.start_ticks);
    g_autoptr(Target) target = target_new(broker, pid, facts.start_ticks, FALSE);
    for (char line[256]; fgets(line, sizeof line, stdin) && *g_strstrip(line);) {
        g_auto(GStrv) words = g_strsplit(line, " ", 4);
        g_autoptr(json_t) result = obey(reader, target, words);
        if (json_dumpf(result, stdout, 0) != 0 || puts("") < 0 || fflush(stdout) != 0)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
