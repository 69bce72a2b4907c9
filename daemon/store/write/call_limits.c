#include "store/write/call_limits.h"

#include "util/clock.h"
#include "util/hash.h"

/* Clients have a limit of their own, so that they cannot crowd out a database. So have the hosts
 * and folders that stand for the peers and files past a limit. */
enum { LIMIT_CLIENTS = FACT_COUNT, LIMIT_WILDCARDS, LIMIT_COUNT };
static const guint MOST_VALUES[LIMIT_COUNT] = {
    [FACT_PEER] = 200,    [FACT_PATH] = 50,     [FACT_STATEMENT] = 400,
    [FACT_REQUEST] = 200, [LIMIT_CLIENTS] = 20, [LIMIT_WILDCARDS] = 50,
};

/* A value that threads stay on may be what an incident is about. So each minute a few get in past
 * the limit, once they have had so many samples, until there are twice as many as the limit. */
enum { SAMPLES_TO_PERSIST = 5, PERSISTENT_A_MINUTE = 5, MOST_REFUSED = 10000 };
#define UNUSED_MS HOUR_MS

enum { MOST_LISTENERS = 200 };

typedef struct {
    GHashTable *values; /* when each was last seen, as a gint64 */
    guint persistent;   /* that have got in during this minute */
} Limit;

struct CallLimits {
    Limit limits[LIMIT_COUNT];
    IdMap refused; /* by hash: its samples in this minute */
    gint64 time_ms;
    guint64 listeners_hash;
};

CallLimits *call_limits_new(void) {
    CallLimits *calls = g_new0(CallLimits, 1);
    for (int i = 0; i < LIMIT_COUNT; i++)
        calls->limits[i].values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return calls;
}

void call_limits_free(CallLimits *calls) {
    for (int i = 0; i < LIMIT_COUNT; i++)
        g_hash_table_unref(calls->limits[i].values);
    id_map_clear(&calls->refused);
    g_free(calls);
}

static gboolean is_unused(G_GNUC_UNUSED gpointer value, gpointer seen_ms, gpointer now_ms) {
    return ABS(*(gint64 *)now_ms - *(gint64 *)seen_ms) > UNUSED_MS;
}

static void write_listeners(Db *db, gint64 jvm_id, const Dump *dump) {
    db_run(db, "UPDATE jvm SET network = ? WHERE id = ?", SQL_INT(dump->network), SQL_INT(jvm_id));
    db_run(db, "UPDATE listener SET until_ms = ? WHERE jvm_id = ? AND until_ms IS NULL",
           SQL_INT(dump->time_ms), SQL_INT(jvm_id));
    for (guint i = 0; i < MIN(dump->listens_on->len, MOST_LISTENERS); i++)
        db_run(db,
               "INSERT INTO listener VALUES (?, ?, ?, NULL)"
               " ON CONFLICT(jvm_id, address) DO UPDATE SET until_ms = NULL",
               SQL_INT(jvm_id), SQL_TEXT(dump->listens_on->pdata[i]), SQL_INT(dump->time_ms));
    db_run(db,
           "DELETE FROM listener WHERE jvm_id = ?1 AND address IN (SELECT address FROM listener"
           " WHERE jvm_id = ?1 ORDER BY until_ms DESC NULLS FIRST LIMIT -1 OFFSET ?)",
           SQL_INT(jvm_id), SQL_INT(MOST_LISTENERS));
}

void call_limits_begin_dump(CallLimits *calls, Db *db, gint64 jvm_id, const Dump *dump) {
    if (clock_floor(calls->time_ms, MINUTE_MS) != clock_floor(dump->time_ms, MINUTE_MS)) {
        id_map_clear(&calls->refused);
        for (Limit *limit = calls->limits; limit < calls->limits + LIMIT_COUNT; limit++) {
            g_hash_table_foreach_remove(limit->values, is_unused, &(gint64){dump->time_ms});
            limit->persistent = 0;
        }
    }
    calls->time_ms = dump->time_ms;
    guint64 hash = dump->network;
    for (guint i = 0; i < dump->listens_on->len; i++)
        hash += hash_text(0, dump->listens_on->pdata[i]);
    if (dump->network && dump->source != SOURCE_VIRTUAL && hash != calls->listeners_hash) {
        write_listeners(db, jvm_id, dump);
        calls->listeners_hash = hash;
    }
}

static gboolean persists(CallLimits *calls, int kind, const char *value) {
    Limit *limit = &calls->limits[kind];
    if (limit->persistent >= PERSISTENT_A_MINUTE ||
        g_hash_table_size(limit->values) >= 2 * MOST_VALUES[kind])
        return FALSE;
    guint64 hash = hash_text(kind, value);
    gint64 samples = id_map_get(&calls->refused, hash) + 1;
    if (samples > 1 || calls->refused.size < MOST_REFUSED)
        id_map_put(&calls->refused, hash, samples);
    limit->persistent += samples >= SAMPLES_TO_PERSIST;
    return samples >= SAMPLES_TO_PERSIST;
}

/* The limit's own copy of the value, or NULL if there is no room for it. */
static const char *admit(CallLimits *calls, int kind, const char *value) {
    GHashTable *values = calls->limits[kind].values;
    gpointer known, seen_ms;
    if (!g_hash_table_lookup_extended(values, value, &known, &seen_ms)) {
        if (g_hash_table_size(values) >= MOST_VALUES[kind] && !persists(calls, kind, value))
            return NULL;
        g_hash_table_insert(values, known = g_strdup(value), seen_ms = g_new(gint64, 1));
    }
    *(gint64 *)seen_ms = calls->time_ms;
    return known;
}

/* Past the limit, an asterisk takes the place of what follows the last separator, if there is one.
 */
static const char *keep(CallLimits *calls, int kind, const char *value, char separator) {
    if (!value)
        return NULL;
    const char *kept = admit(calls, kind, value);
    const char *end = kept || !separator ? NULL : strrchr(value, separator);
    if (!end)
        return kept ?: OTHER_FACT;
    g_autofree char *wildcard = g_strdup_printf("%.*s*", (int)(end + 1 - value), value);
    return admit(calls, LIMIT_WILDCARDS, wildcard) ?: OTHER_FACT;
}

/* By the port, since a wildcard's newest address may not be listed yet. */
static gboolean is_inbound(const Dump *dump, const Call *call) {
    const char *port = call->peer && call->local ? strrchr(call->local, ':') : NULL;
    for (guint i = 0; port && i < dump->listens_on->len; i++) {
        if (g_str_has_suffix(dump->listens_on->pdata[i], port))
            return TRUE;
    }
    return FALSE;
}

KeptCall call_limits_keep(CallLimits *calls, const Dump *dump, const Call *call) {
    KeptCall kept = {.io = call->io, .inbound = is_inbound(dump, call)};
    kept.facts[FACT_PEER] = keep(calls, kept.inbound ? LIMIT_CLIENTS : FACT_PEER, call->peer, ':');
    kept.facts[FACT_PATH] = keep(calls, FACT_PATH, call->path, '/');
    kept.facts[FACT_STATEMENT] = keep(calls, FACT_STATEMENT, call->statement, 0);
    kept.facts[FACT_REQUEST] = keep(calls, FACT_REQUEST, call->request, 0);
    return kept;
}
