#include "store/write/lock_runs.h"

#include "util/hash.h"

typedef struct {
    gint64 java_id, lock, class_id, role, owner_id, owner_depth, readers;
} Wait;

typedef struct {
    Wait wait;
    guint64 mask, written_mask;
} LockRun;

typedef struct {
    guint64 address;
    gint64 number;
} LockNumber;

struct LockRuns {
    GHashTable *runs;    /* of LockRun, by its wait */
    GHashTable *numbers; /* of LockNumber: small numbers take less room than addresses */
};

static guint wait_hash(gconstpointer wait) {
    return hash_bytes(0, wait, sizeof(Wait));
}

static gboolean wait_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(Wait)) == 0;
}

LockRuns *lock_runs_new(void) {
    LockRuns *runs = g_new(LockRuns, 1);
    runs->runs = g_hash_table_new_full(wait_hash, wait_equal, g_free, NULL);
    runs->numbers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return runs;
}

void lock_runs_free(LockRuns *runs) {
    g_hash_table_unref(runs->runs);
    g_hash_table_unref(runs->numbers);
    g_free(runs);
}

static gint64 lock_number(LockRuns *runs, guint64 address) {
    if (!address)
        return 0;
    LockNumber *known = g_hash_table_lookup(runs->numbers, &address);
    if (!known) {
        known = g_new(LockNumber, 1);
        *known = (LockNumber){address, g_hash_table_size(runs->numbers) + 1};
        g_hash_table_add(runs->numbers, known);
    }
    return known->number;
}

/* By address. Of a lock entered several times, the outermost entry is the one that took it. */
static GHashTable *held_locks(const Dump *dump) {
    GHashTable *held = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < dump->locks->len; i++) {
        Lock *lock = &g_array_index(dump->locks, Lock, i);
        if (lock->role == LOCK_HELD && lock->address)
            g_hash_table_insert(held, &lock->address, lock);
    }
    return held;
}

void lock_runs_add(LockRuns *runs, Store *store, const Dump *dump, guint64 bit) {
    g_autoptr(GHashTable) held = NULL;
    for (guint i = 0; i < dump->threads->len; i++) {
        const Thread *thread = dump_thread(dump, i);
        const Lock *wanted = thread_wanted_lock(dump, thread);
        if (!wanted)
            continue;
        if (!held)
            held = held_locks(dump);
        const Lock *taken = g_hash_table_lookup(held, &wanted->address);
        Wait wait = {
            .java_id = thread->id,
            .lock = lock_number(runs, wanted->address),
            .class_id = store_label(store, wanted->class_name),
            .role = wanted->role,
            .owner_id = wanted->owner_id,
            .readers = wanted->readers,
            /* Only a monitor is tied to a frame. */
            .owner_depth = taken && wanted->role == LOCK_ENTERING ? (gint64)taken->depth : -1,
        };
        LockRun *run = g_hash_table_lookup(runs->runs, &wait);
        if (!run) {
            run = g_memdup2(&(LockRun){.wait = wait}, sizeof *run);
            g_hash_table_add(runs->runs, run);
        }
        run->mask |= bit;
    }
}

void lock_runs_flush(LockRuns *runs, Db *db, gint64 segment_id) {
    GHashTableIter iter;
    LockRun *run;
    g_hash_table_iter_init(&iter, runs->runs);
    while (g_hash_table_iter_next(&iter, (gpointer *)&run, NULL)) {
        if (run->mask == run->written_mask)
            continue;
        const Wait *wait = &run->wait;
        db_run(db, "INSERT OR REPLACE INTO lock_run VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
               SQL_INT(segment_id), SQL_INT(wait->java_id), SQL_INT(wait->lock),
               SQL_INT(wait->class_id), SQL_INT(wait->role), SQL_INT(wait->owner_id),
               SQL_INT(wait->owner_depth), SQL_INT(wait->readers), SQL_INT(run->mask));
        run->written_mask = run->mask;
    }
}
