#include "import/saved_jvms.h"

#include "model/limits.h"
#include "util/hash.h"
#include "util/lru_cache.h"

typedef struct {
    guint64 place; /* of its description in the spool */
    guint64 queue; /* its Finalizer's, or 0 until a dump shows it */
} KnownJvm;

struct SavedJvms {
    SpoolWriter *spool;
    const char *service;
    GHashTable *known; /* KnownJvm by identity; without a queue in it, the latest of its kind */
    LruCache *threads; /* of whole dumps */
};

SavedJvms *saved_jvms_new(SpoolWriter *spool, const char *service) {
    SavedJvms *jvms = g_new(SavedJvms, 1);
    *jvms =
        (SavedJvms){spool, service, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                    lru_cache_new(NULL)};
    return jvms;
}

void saved_jvms_free(SavedJvms *jvms) {
    g_hash_table_unref(jvms->known);
    lru_cache_free(jvms->threads);
    g_free(jvms);
}

/* Where a format says little of the process, the user's names help to keep two apart. */
static char *identify(const SavedJvms *jvms, const DumpOrigin *origin) {
    if (origin->vm_thread_key)
        return g_strdup_printf("%s %s thread %" G_GINT64_MODIFIER "x", origin->vm_name,
                               origin->java_version, origin->vm_thread_key);
    if (origin->process_key)
        return g_strdup_printf("%s pid %d process %" G_GINT64_MODIFIER "x service %s",
                               origin->java_version, origin->pid, origin->process_key,
                               jvms->service ? jvms->service : "");
    return g_strdup_printf("%s %s style %d pid %d service %s", origin->vm_name,
                           origin->java_version, origin->style, origin->pid,
                           jvms->service ? jvms->service : "");
}

/* The identity hash of the queue on which the Finalizer waits, which lasts as long as its process.
 * 0 while that thread is at work, and in formats whose locks have addresses, which move. */
static guint64 finalizer_queue(const SavedDump *saved) {
    const Dump *dump = saved->dump;
    if (saved->origin->style != STYLE_MXBEAN && saved->origin->style != STYLE_FILE)
        return 0;
    for (guint i = 0; i < dump->threads->len; i++) {
        const Thread *thread = dump_thread(dump, i);
        if (!thread->lock_count || !g_str_equal(thread->name, "Finalizer"))
            continue;
        const Lock *lock = thread_lock(dump, thread, 0);
        if (g_str_has_prefix(lock->class_name, "java.lang.ref.") &&
            g_str_has_suffix(lock->class_name, "ReferenceQueue$Lock"))
            return lock->address;
    }
    return 0;
}

/* "checkout-2026-03-04-0312.txt" gives "checkout". */
static char *name_after_file(const char *path) {
    g_autofree char *name = g_filename_display_basename(path ? path : "");
    gsize length = path ? strcspn(name, ".") : 0;
    while (length && strchr("0123456789-_: ", name[length - 1]))
        length--;
    return length ? g_strndup(name, length) : g_strdup("imported");
}

static guint64 describe(SavedJvms *jvms, const SavedDump *saved, const char *identity,
                        const char *path, gint64 time_ms) {
    const DumpOrigin *origin = saved->origin;
    g_autofree char *main_class = dump_main_class(saved->dump);
    g_autofree char *service = jvms->service        ? g_strdup(jvms->service)
                               : *origin->node_name ? g_strdup(origin->node_name)
                               : main_class         ? g_strdup(main_class)
                                                    : name_after_file(path);
    json_int_t started_ms =
        origin->uptime_ms && origin->printed.kind ? time_ms - origin->uptime_ms : 0;
    g_autoptr(json_t) description = json_pack(
        "{ss ss sb ss ss ss? si sI}", "identity", identity, "service", service, "is_named",
        jvms->service != NULL, "vm_name", origin->vm_name, "java_version", origin->java_version,
        "main_class", main_class, "pid", origin->pid, "started_ms", started_ms);
    return spool_put_jvm(jvms->spool, description);
}

static guint64 thread_key(const DumpOrigin *origin, gpointer key) {
    return hash_number(origin->pid, GPOINTER_TO_SIZE(key));
}

static void note_threads(SavedJvms *jvms, const DumpOrigin *origin) {
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, origin->thread_keys);
    for (gpointer key; g_hash_table_iter_next(&keys, &key, NULL);) {
        if (!lru_cache_find(jvms->threads, thread_key(origin, key)))
            lru_cache_add(jvms->threads, thread_key(origin, key), jvms);
    }
    lru_cache_trim(jvms->threads, LIMIT_THREADS);
}

gboolean saved_jvms_have_whole(SavedJvms *jvms, const DumpOrigin *cut) {
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, cut->thread_keys);
    for (gpointer key; g_hash_table_iter_next(&keys, &key, NULL);) {
        if (lru_cache_find(jvms->threads, thread_key(cut, key)))
            return TRUE;
    }
    return FALSE;
}

static void remember(SavedJvms *jvms, const char *identity, KnownJvm jvm) {
    g_hash_table_insert(jvms->known, g_strdup(identity), g_memdup2(&jvm, sizeof jvm));
}

guint64 saved_jvms_find(SavedJvms *jvms, const SavedDump *saved, const char *path, gint64 time_ms) {
    const DumpOrigin *origin = saved->origin;
    guint64 queue = finalizer_queue(saved);
    g_autofree char *kind = identify(jvms, origin);
    g_autofree char *identity =
        queue ? g_strdup_printf("%s queue %" G_GINT64_MODIFIER "x", kind, queue) : g_strdup(kind);
    const KnownJvm *known = g_hash_table_lookup(jvms->known, identity);
    const KnownJvm *latest = g_hash_table_lookup(jvms->known, kind);
    if (!known && latest && !latest->queue)
        known = latest;
    KnownJvm jvm = known ? *known : (KnownJvm){describe(jvms, saved, identity, path, time_ms), 0};
    jvm.queue = queue ? queue : jvm.queue;
    remember(jvms, identity, jvm);
    remember(jvms, kind, jvm);
    if (origin->thread_keys && !origin->is_cut)
        note_threads(jvms, origin);
    return jvm.place;
}
