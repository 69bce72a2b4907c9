#include "query/threads/summary.h"

#include "diagnose/rules/names.h"
#include "query/threads/instant.h"
#include "util/text.h"
#include "util/units.h"

enum { MOST_LINES_A_TOPIC = 4, MOST_IDLE_POOLS = 6, MOST_NAME_CHARACTERS = 80 };

/* With less, no finding that needs a duration is sure. */
enum { ENOUGH_DUMPS = 3 };
#define ENOUGH_MS (30 * SECOND_MS)

typedef struct {
    const char *name;
    size_t threads, busy;
    const json_t *commonest; /* the group with most of the busy ones */
    size_t in_commonest, in_this_group;
    const json_t *this_group;
} PoolCount;

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static gint64 number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static size_t size_of(const json_t *object, const char *key) {
    return json_array_size(json_object_get(object, key));
}

static gboolean is_busy(const json_t *group) {
    return g_strcmp0(text_of(group, "activity"), "idle") != 0;
}

static void append_name(GString *out, const char *name) {
    g_autofree char *cut =
        g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MOST_NAME_CHARACTERS));
    text_append_printable(out, *name ? cut : "(no name)");
}

static void add_line(json_t *lines, GString *line) {
    json_array_append_new(lines, json_string(line->str));
    g_string_truncate(line, 0);
}

/* "network (Redis) in shop.Cart.load(Cart.java:12)" */
static void append_place(GString *out, const json_t *group) {
    const json_t *frames = json_object_get(group, "frames"), *frame;
    const json_t *site = NULL;
    size_t i;
    json_array_foreach (frames, i, frame) {
        if (json_is_true(json_object_get(frame, "app")) ||
            (!site && !name_is_jdks(text_of(frame, "method"))))
            site = frame;
    }
    site = site ?: json_array_get(frames, 0);
    g_string_append(out, text_of(group, "activity"));
    if (text_of(group, "category")) {
        g_string_append(out, " (");
        append_name(out, text_of(group, "category"));
        g_string_append_c(out, ')');
    }
    if (site)
        instant_append_frame(g_string_append(out, " in "), site);
}

static int by_busy_threads(gconstpointer left, gconstpointer right) {
    const PoolCount *a = *(PoolCount *const *)left, *b = *(PoolCount *const *)right;
    return (int)b->busy - (int)a->busy ?: (int)b->threads - (int)a->threads;
}

static void count_thread(PoolCount *pool, const json_t *group) {
    pool->threads++;
    if (!is_busy(group))
        return;
    pool->busy++;
    pool->in_this_group = pool->this_group == group ? pool->in_this_group + 1 : 1;
    pool->this_group = group;
    if (pool->in_this_group > pool->in_commonest) {
        pool->in_commonest = pool->in_this_group;
        pool->commonest = group;
    }
}

/* Of PoolCount, the busiest first. The JVM's own threads, which have no frames, are left out. */
static GPtrArray *count_pools(const json_t *dump) {
    GPtrArray *pools = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    const json_t *group, *thread;
    size_t g, t;
    json_array_foreach (json_object_get(dump, "groups"), g, group) {
        if (!size_of(group, "frames"))
            continue;
        json_array_foreach (json_object_get(group, "threads"), t, thread) {
            const char *name = text_of(thread, "pool");
            PoolCount *pool = g_hash_table_lookup(by_name, name);
            if (!pool) {
                pool = g_memdup2(&(PoolCount){.name = text_of(thread, "name")}, sizeof *pool);
                g_hash_table_insert(by_name, (gpointer)name, pool);
                g_ptr_array_add(pools, pool);
            } else {
                pool->name = name;
            }
            count_thread(pool, group);
        }
    }
    g_ptr_array_sort(pools, by_busy_threads);
    return pools;
}

static void tell_busy_pool(json_t *lines, GString *line, const PoolCount *pool) {
    append_name(line, pool->name);
    if (pool->threads == 1)
        g_string_append(line, ": ");
    else
        g_string_append_printf(line, ": %zu of %zu threads busy; %zu ", pool->busy, pool->threads,
                               pool->in_commonest);
    append_place(line, pool->commonest);
    add_line(lines, g_string_append_c(line, '.'));
}

static void tell_pools(json_t *lines, GString *line, const json_t *dump) {
    g_autoptr(GPtrArray) pools = count_pools(dump);
    size_t threads = 0, busy = 0, told = 0;
    guint busy_pools = 0;
    for (guint i = 0; i < pools->len; i++) {
        const PoolCount *pool = pools->pdata[i];
        threads += pool->threads;
        busy += pool->busy;
        busy_pools += pool->busy > 0;
    }
    g_string_append_printf(line, "Threads with Java frames: %zu busy and %zu idle.", busy,
                           threads - busy);
    add_line(lines, line);
    for (guint i = 0; i < MIN(busy_pools, MOST_LINES_A_TOPIC); i++) {
        tell_busy_pool(lines, line, pools->pdata[i]);
        told += ((PoolCount *)pools->pdata[i])->busy;
    }
    if (told < busy) {
        g_string_append_printf(line, "Busy threads in other pools: %zu.", busy - told);
        add_line(lines, line);
    }
    for (guint i = busy_pools; i < MIN(pools->len, busy_pools + MOST_IDLE_POOLS); i++) {
        const PoolCount *pool = pools->pdata[i];
        if (pool->threads < 2)
            break;
        append_name(g_string_append(line, i == busy_pools ? "Idle pools: " : ", "), pool->name);
        g_string_append_printf(line, " (%zu)", pool->threads);
    }
    if (line->len)
        add_line(lines, g_string_append_c(line, '.'));
}

static gboolean is_one_pool(const json_t *group) {
    const json_t *threads = json_object_get(group, "threads");
    for (size_t i = 1; i < json_array_size(threads); i++) {
        if (!g_str_equal(text_of(json_array_get(threads, i), "pool"),
                         text_of(json_array_get(threads, 0), "pool")))
            return FALSE;
    }
    return TRUE;
}

/* The busy groups come first, the largest first. A pool's line has told of its own. */
static void tell_groups(json_t *lines, GString *line, const json_t *dump) {
    for (size_t i = 0; i < MOST_LINES_A_TOPIC; i++) {
        const json_t *group = json_array_get(json_object_get(dump, "groups"), i);
        if (size_of(group, "threads") < 2 || !size_of(group, "frames") || !is_busy(group))
            return;
        if (is_one_pool(group))
            continue;
        g_string_append_printf(
            line, "%zu threads of several pools have the same stack: ", size_of(group, "threads"));
        append_place(line, group);
        add_line(lines, g_string_append_c(line, '.'));
    }
}

typedef struct {
    const json_t *group, *thread, *hold;
} Holder;

static int by_waiters(gconstpointer a, gconstpointer b) {
    return (int)(number_of(((const Holder *)b)->hold, "waiters") -
                 number_of(((const Holder *)a)->hold, "waiters"));
}

static void tell_locks(json_t *lines, GString *line, const json_t *dump) {
    g_autoptr(GArray) holders = g_array_new(FALSE, FALSE, sizeof(Holder));
    size_t g, t, h, without_owner = 0;
    Holder holder;
    json_array_foreach (json_object_get(dump, "groups"), g, holder.group) {
        json_array_foreach (json_object_get(holder.group, "threads"), t, holder.thread) {
            const json_t *wait = json_object_get(holder.thread, "waits_for");
            without_owner += json_is_object(wait) && !number_of(wait, "owner_thread_id");
            json_array_foreach (json_object_get(holder.thread, "holds"), h, holder.hold)
                g_array_append_val(holders, holder);
        }
    }
    g_array_sort(holders, by_waiters);
    for (guint i = 0; i < MIN(holders->len, MOST_LINES_A_TOPIC); i++) {
        holder = g_array_index(holders, Holder, i);
        gint64 waiters = number_of(holder.hold, "waiters");
        append_name(line, text_of(holder.thread, "name"));
        append_name(g_string_append(line, " holds a lock ("),
                    text_of(holder.hold, "lock_class") ?: "");
        g_string_append_printf(line, ") that %" G_GINT64_FORMAT " thread%s for. Its activity is ",
                               waiters, waiters == 1 ? " waits" : "s wait");
        append_place(line, holder.group);
        add_line(lines, g_string_append_c(line, '.'));
    }
    if (without_owner) {
        g_string_append_printf(line, "%zu thread%s for a lock whose owner the dump does not name.",
                               without_owner, without_owner == 1 ? " waits" : "s wait");
        add_line(lines, line);
    }
}

json_t *summary_of_dump(const json_t *dump) {
    json_t *lines = json_array();
    g_autoptr(GString) line = g_string_new(NULL);
    tell_pools(lines, line, dump);
    tell_groups(lines, line, dump);
    tell_locks(lines, line, dump);
    return lines;
}

static gboolean has_cpu_times(const json_t *dump) {
    const json_t *group, *thread;
    size_t g, t;
    json_array_foreach (json_object_get(dump, "groups"), g, group) {
        json_array_foreach (json_object_get(group, "threads"), t, thread) {
            if (json_is_integer(json_object_get(thread, "cpu_us")))
                return TRUE;
        }
    }
    return FALSE;
}

static json_t *list_limits(const json_t *dump, gint64 dumps, gint64 span_ms, gboolean is_short) {
    json_t *lines = json_array();
    g_autoptr(GString) line = g_string_new(NULL);
    gboolean is_saved = g_strcmp0(text_of(dump, "source"), "import") == 0;
    if (is_short) {
        if (dumps == 1)
            g_string_append(line, "One dump");
        else
            g_string_append_printf(line, "%" G_GINT64_FORMAT " dumps over %s", dumps,
                                   format_duration((double)span_ms).text);
        add_line(lines, g_string_append(line, " cannot tell a stuck thread from a slow one, or an "
                                              "endless loop from normal work."));
    }
    if (!is_saved)
        return lines;
    if (is_short)
        add_line(lines, g_string_append(line, "To see more, save three dumps 15 s apart: for i in "
                                              "1 2 3; do jstack PID; sleep 15; done > dumps.txt"));
    if (dumps > 1 && !has_cpu_times(dump))
        add_line(lines, g_string_append(line, "These dumps have no CPU times, so a thread that "
                                              "keeps one stack may still be making progress."));
    add_line(lines, g_string_append(line, "Saved dumps do not show garbage collection, memory or "
                                          "CPU limits. To see those, use jstrata run --pid PID."));
    return lines;
}

static json_t *summarise(const Query *query, const json_t *dump) {
    gint64 jvm_id = number_of(dump, "jvm_id");
    g_autoptr(Rows) rows = db_query(query->db,
                                    "SELECT count(*), min(time_ms), max(time_ms) FROM dumps"
                                    " WHERE jvm_id = ? AND time_ms >= ? AND time_ms < ?",
                                    SQL_INT(jvm_id), SQL_INT(query->selection->from_ms),
                                    SQL_INT(query->selection->to_ms));
    if (!db_next(query->db, rows))
        return NULL;
    gint64 dumps = row_int(rows, 0), span_ms = row_int(rows, 2) - row_int(rows, 1);
    gboolean is_short = dumps < ENOUGH_DUMPS ||
                        (span_ms < ENOUGH_MS && g_strcmp0(text_of(dump, "source"), "import") == 0);
    return json_pack("{sI ss sO sO sI sI sb so so}", "jvm_id", (json_int_t)jvm_id, "service",
                     text_of(dump, "service"), "pid", json_object_get(dump, "pid"), "time_ms",
                     json_object_get(dump, "time_ms"), "dumps", (json_int_t)dumps, "span_ms",
                     (json_int_t)span_ms, "short", is_short, "shows", summary_of_dump(dump),
                     "limits", list_limits(dump, dumps, span_ms, is_short));
}

json_t *summary_read(const Query *query) {
    json_t *summaries = json_array();
    for (guint i = query_jvm_count(query); i-- > 0 && json_array_size(summaries) < SUMMARY_JVMS;) {
        g_autoptr(json_t) dump = instant_last_dump(query, query_jvm(query, i));
        if (dump)
            json_array_insert_new(summaries, 0, summarise(query, dump));
    }
    return summaries;
}

json_t *query_summary(Query *query, GError **error) {
    return query_result(query, summary_read(query), error);
}
