#include "parse/threads/dump_builder.h"

#include "model/limits.h"
#include "parse/java_names.h"
#include "parse/threads/lock_owners.h"
#include "util/error.h"
#include "util/hash.h"

/* A wait whose line gives the name of the lock's owner. */
typedef struct {
    guint lock; /* its index in the dump */
    guint64 name;
} NamedOwner;

struct DumpBuilder {
    Dump *dump;
    GHashTable *ids;
    guint platform_threads;
    GString *name;
    GArray *named_owners; /* of NamedOwner */
};

DumpBuilder *dump_builder_new(void) {
    DumpBuilder *builder = g_new0(DumpBuilder, 1);
    builder->dump = dump_new();
    builder->ids = g_hash_table_new(NULL, NULL);
    builder->name = g_string_new(NULL);
    builder->named_owners = g_array_new(FALSE, FALSE, sizeof(NamedOwner));
    return builder;
}

void dump_builder_free(DumpBuilder *builder) {
    dump_unref(builder->dump);
    g_hash_table_unref(builder->ids);
    g_string_free(builder->name, TRUE);
    g_array_unref(builder->named_owners);
    g_free(builder);
}

static gboolean claim_id(DumpBuilder *builder, gint64 id) {
    return g_hash_table_add(builder->ids, GSIZE_TO_POINTER(id));
}

/* A name can forge a thread, so even a printed id may be taken. */
static gint64 choose_id(DumpBuilder *builder, const ThreadHeader *header) {
    if (header->java_id > 0 && claim_id(builder, header->java_id))
        return header->java_id;
    guint64 hash = header->address ? hash_number(header->address, header->os_tid)
                                   : hash_bytes(0, header->name.at, header->name.length);
    for (;; hash = hash_number(hash, builder->dump->threads->len)) {
        gint64 made_up_id = -1 - (gint64)(hash % G_MAXINT32);
        if (claim_id(builder, made_up_id))
            return made_up_id;
    }
}

static gboolean is_in(const Stack *stack, const char *method_prefix) {
    return stack && g_str_has_prefix(stack->frames[0]->method, method_prefix);
}

static gboolean is_in_wait(const Stack *stack) {
    return is_in(stack, "java.lang.Object.wait");
}

/* JDK 5 has no state line. */
static ThreadState state_from_status(Span status, const Stack *stack) {
    if (span_starts(status, "runnable"))
        return STATE_RUNNABLE;
    if (span_starts(status, "waiting for monitor entry"))
        return STATE_BLOCKED;
    if (is_in(stack, "java.lang.Thread.sleep"))
        return STATE_TIMED_WAITING;
    if (span_starts(status, "in Object.wait()") || span_starts(status, "waiting on"))
        return STATE_WAITING;
    return STATE_NONE;
}

static const LockLine *find_line(const ThreadBody *body, gboolean held) {
    for (guint i = 0; i < body->lock_count; i++) {
        LockPhrase phrase = body->locks[i].phrase;
        if (held ? phrase == PHRASE_LOCKED : phrase >= PHRASE_ENTERING && body->locks[i].address)
            return &body->locks[i];
    }
    return NULL;
}

static ThreadState choose_state(const ThreadHeader *header, const ThreadBody *body) {
    ThreadState state = body->state ? body->state : header->state;
    if (!state && body->stack && !body->carried_id)
        return state_from_status(header->status, body->stack);
    if (state != STATE_RUNNABLE || !body->stack)
        return state;
    const LockLine *wait = find_line(body, FALSE);
    gboolean waits_in_vm =
        span_starts(header->status, "in Object.wait()") && !is_in_wait(body->stack);
    return waits_in_vm || (wait && wait->phrase == PHRASE_CLASS_INIT) ? STATE_CLASS_INIT : state;
}

static LockRole role_of_wait(const LockLine *line, const Thread *thread, gint64 owner_id) {
    if (line->phrase == PHRASE_CLASS_INIT)
        return LOCK_CLASS_INIT;
    if (line->phrase == PHRASE_ENTERING || thread->state == STATE_BLOCKED)
        return LOCK_ENTERING;
    /* ThreadMXBean says that a carrier waits on its virtual thread, which "owns" itself. */
    if (is_in_wait(thread->stack) || g_str_equal(line->class_name, "java.lang.VirtualThread"))
        return LOCK_CONDITION;
    return owner_id || java_class_is_lock(line->class_name) ? LOCK_PARKED : LOCK_CONDITION;
}

static void add_wait(Dump *dump, const Thread *thread, const LockLine *line, gint64 owner_id) {
    LockRole role = role_of_wait(line, thread, owner_id);
    dump_add_lock(dump, (Lock){.role = role,
                               .address = line->address,
                               .class_name = line->class_name,
                               .depth = is_in_wait(thread->stack) ? 0 : line->depth,
                               .owner_id = role == LOCK_CONDITION ? 0 : owner_id});
}

/* The one line that says what the thread waits for, or NULL. */
static const LockLine *choose_wait(const ThreadHeader *header, const ThreadBody *body,
                                   const LockLine *in_header) {
    const LockLine *wait = find_line(body, FALSE);
    if (wait || in_header->class_name)
        return wait ? wait : in_header;
    /* Compiled code does not name the object of wait(), which is as a rule the last one locked. */
    if (is_in_wait(body->stack) && header->style != STYLE_TOOL && !header->is_from_debugger)
        return find_line(body, TRUE);
    return body->lock_count && body->locks[0].phrase == PHRASE_ENTERING ? &body->locks[0] : NULL;
}

static void add_locks(Dump *dump, const Thread *thread, const ThreadHeader *header,
                      const ThreadBody *body) {
    LockLine in_header = {.phrase = PHRASE_WAITING};
    if (header->lock.length)
        lock_line_read_object(&in_header, header->lock);
    const LockLine *wait = choose_wait(header, body, &in_header);
    if (wait)
        add_wait(dump, thread, wait, body->owner_id ? body->owner_id : header->owner_id);

    for (guint i = 0; i < body->lock_count; i++) {
        const LockLine *line = &body->locks[i];
        /* A frame still says "locked" of the monitor that wait() has released. */
        gboolean is_released = wait && wait->address == line->address;
        if (line->phrase == PHRASE_OWNS_SYNCHRONIZER ||
            (line->phrase == PHRASE_LOCKED && !is_released))
            dump_add_lock(dump,
                          (Lock){LOCK_HELD, line->address, line->class_name, line->depth, 0, 0});
    }
    g_free(in_header.class_name);
}

/* JDK 21's JSON does not say which threads are virtual. */
static gboolean runs_as_virtual(const Stack *stack) {
    return stack &&
           g_str_equal(stack->frames[stack->depth - 1]->method, "java.lang.VirtualThread.run");
}

gboolean dump_builder_add(DumpBuilder *builder, const ThreadHeader *header, const ThreadBody *body,
                          GError **error) {
    gboolean is_virtual =
        header->is_virtual || (header->style == STYLE_FILE && runs_as_virtual(body->stack));
    if (!is_virtual && ++builder->platform_threads > LIMIT_THREADS)
        return fail(error, ERROR_REFUSED, "the dump has more than the limit of %d platform threads",
                    LIMIT_THREADS);

    java_thread_name_assign(builder->name, header->name.at, header->name.length);
    Thread *thread = dump_add_thread(builder->dump, builder->name->str, builder->name->len);
    thread->id = choose_id(builder, header);
    thread->os_tid = header->os_tid;
    thread->is_daemon = header->is_daemon;
    thread->is_virtual = is_virtual;
    thread->carried_id = body->carried_id;
    thread->state = choose_state(header, body);
    thread->total_cpu_us = header->cpu_us;
    thread->cpu_us = header->cpu_us_per_second;
    thread->stack = body->stack ? stack_ref(body->stack) : NULL;
    add_locks(builder->dump, thread, header, body);
    NamedOwner owner = {thread->first_lock, body->owner_name};
    if (header->owner_name.length)
        owner.name = hash_bytes(0, header->owner_name.at, header->owner_name.length);
    if (owner.name && thread_wanted_lock(builder->dump, thread))
        g_array_append_val(builder->named_owners, owner);
    return TRUE;
}

/* IntelliJ gives an owner's id, but no thread's own. A name that two threads share is no help. */
static void find_owners_by_name(DumpBuilder *builder) {
    const Dump *dump = builder->dump;
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < dump->threads->len; i++) {
        Thread *thread = dump_thread(dump, i);
        gpointer name = GSIZE_TO_POINTER(hash_bytes(0, thread->name, strlen(thread->name)));
        g_hash_table_insert(by_name, name, g_hash_table_contains(by_name, name) ? NULL : thread);
    }
    for (guint i = 0; i < builder->named_owners->len; i++) {
        const NamedOwner *named = &g_array_index(builder->named_owners, NamedOwner, i);
        Lock *wait = &g_array_index(dump->locks, Lock, named->lock);
        const Thread *owner = g_hash_table_lookup(by_name, GSIZE_TO_POINTER(named->name));
        if (owner && (owner->id < 0 || !wait->owner_id))
            wait->owner_id = owner->id;
    }
}

Dump *dump_builder_finish(DumpBuilder *builder, Span deadlocks) {
    if (builder->named_owners->len)
        find_owners_by_name(builder);
    lock_owners_find(builder->dump, deadlocks);
    return dump_ref(builder->dump);
}
