#include "model/dump.h"

Dump *dump_new(void) {
    Dump *dump = g_atomic_rc_box_new0(Dump);
    dump->pause_us = -1;
    dump->one_in = 1;
    dump->threads = g_array_new(FALSE, FALSE, sizeof(Thread));
    dump->locks = g_array_new(FALSE, FALSE, sizeof(Lock));
    dump->pool_levels = g_array_new(FALSE, FALSE, sizeof(PoolLevel));
    dump->listens_on = g_ptr_array_new();
    dump->text = g_string_chunk_new(4096);
    return dump;
}

Dump *dump_ref(Dump *dump) {
    return g_atomic_rc_box_acquire(dump);
}

static void release_parts(gpointer data) {
    Dump *dump = data;
    for (guint i = 0; i < dump->threads->len; i++)
        g_clear_pointer(&dump_thread(dump, i)->stack, stack_unref);
    g_array_unref(dump->threads);
    g_array_unref(dump->locks);
    g_array_unref(dump->pool_levels);
    g_ptr_array_unref(dump->listens_on);
    g_string_chunk_free(dump->text);
}

void dump_unref(Dump *dump) {
    g_atomic_rc_box_release_full(dump, release_parts);
}

Thread *dump_add_thread(Dump *dump, const char *name, gssize name_length) {
    Thread thread = {
        .name = g_string_chunk_insert_len(dump->text, name, name_length),
        .total_cpu_us = -1,
        .cpu_us = -1,
        .first_lock = dump->locks->len,
    };
    g_array_append_val(dump->threads, thread);
    return dump_thread(dump, dump->threads->len - 1);
}

void dump_add_lock(Dump *dump, Lock lock) {
    lock.class_name = g_string_chunk_insert_const(dump->text, lock.class_name);
    g_array_append_val(dump->locks, lock);
    dump_thread(dump, dump->threads->len - 1)->lock_count++;
}

Thread *dump_copy_thread(Dump *dump, const Dump *from, const Thread *thread) {
    Thread *copy = dump_add_thread(dump, thread->name, -1);
    Thread added = *copy;
    *copy = *thread;
    copy->name = added.name;
    copy->stack = thread->stack ? stack_ref(thread->stack) : NULL;
    if (thread->native_frames)
        copy->native_frames = g_string_chunk_insert_const(dump->text, thread->native_frames);
    Call *call = &copy->call;
    const char **texts[] = {&call->peer,   &call->local,   &call->path,
                            &call->client, &call->request, &call->statement};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = *texts[i] ? g_string_chunk_insert_const(dump->text, *texts[i]) : NULL;
    copy->first_lock = added.first_lock;
    copy->lock_count = 0;
    for (guint i = 0; i < thread->lock_count; i++)
        dump_add_lock(dump, *thread_lock(from, thread, i));
    return copy;
}

/* CPU time belongs to the kernel's thread: DestroyJavaVM has a new Java id, but main's time. */
static gpointer cpu_owner(const Thread *thread) {
    return GSIZE_TO_POINTER(thread->os_tid ? thread->os_tid * 2 : thread->id * 2 + 1);
}

/* The JVM rounds CPU time and the kernel does not, so an idle thread's total can seem to change. */
static gint64 cpu_between(const Thread *before, const Thread *after, gboolean is_same_source) {
    enum { ROUNDING_US = 10 };
    gint64 used_us = after->total_cpu_us - before->total_cpu_us;
    return used_us < (is_same_source ? 0 : ROUNDING_US) ? 0 : used_us;
}

void dump_measure_cpu(Dump *dump, const Dump *previous) {
    if (!previous)
        return;
    g_autoptr(GHashTable) earlier = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < previous->threads->len; i++)
        g_hash_table_insert(earlier, cpu_owner(dump_thread(previous, i)), dump_thread(previous, i));

    for (guint i = 0; i < dump->threads->len; i++) {
        Thread *thread = dump_thread(dump, i);
        const Thread *before = g_hash_table_lookup(earlier, cpu_owner(thread));
        if (thread->total_cpu_us < 0 || (before && before->total_cpu_us < 0))
            continue;
        if (before && (thread->total_cpu_us >= before->total_cpu_us || thread->id == before->id))
            thread->cpu_us = cpu_between(before, thread, dump->taken_by == previous->taken_by);
        /* A new thread cannot have used more than the interval; an old native one that has only
         * now attached can, and its share of the interval is unknown. */
        else if (!previous->unread_threads && thread->total_cpu_us <= dump->weight_ms * 1000)
            thread->cpu_us = thread->total_cpu_us;
    }
}

const Lock *thread_wanted_lock(const Dump *dump, const Thread *thread) {
    for (guint i = 0; i < thread->lock_count; i++) {
        const Lock *lock = thread_lock(dump, thread, i);
        if (lock->role != LOCK_HELD && lock->role != LOCK_CONDITION)
            return lock;
    }
    return NULL;
}

const char *thread_state_name(ThreadState state) {
    static const char *const NAMES[STATE_COUNT] = {
        [STATE_NEW] = "NEW",
        [STATE_RUNNABLE] = "RUNNABLE",
        [STATE_BLOCKED] = "BLOCKED",
        [STATE_WAITING] = "WAITING",
        [STATE_TIMED_WAITING] = "TIMED_WAITING",
        [STATE_TERMINATED] = "TERMINATED",
        [STATE_CLASS_INIT] = "RUNNABLE",
    };
    return state < STATE_COUNT ? NAMES[state] : NULL;
}

/* The innermost main() is the application's, and any others are launchers'. */
char *dump_main_class(const Dump *dump) {
    for (guint i = 0; i < dump->threads->len; i++) {
        const Thread *thread = dump_thread(dump, i);
        if (!thread->stack || !g_str_equal(thread->name, "main"))
            continue;
        for (guint depth = 0; depth < thread->stack->depth; depth++) {
            const char *method = thread->stack->frames[depth]->method;
            if (g_str_has_suffix(method, ".main") && *method != '.')
                return g_strndup(method, strlen(method) - strlen(".main"));
        }
    }
    return NULL;
}
