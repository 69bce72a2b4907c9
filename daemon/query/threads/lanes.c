#include "query/threads/lanes.h"

#include <string.h>

#include "model/limits.h"
#include "query/selection/values.h"
#include "query/series/axis.h"
#include "util/hash.h"
#include "util/id_map.h"

enum { DEFAULT_LIMIT = 2500, UNSEEN = '.' };

enum { SORT_NAME, SORT_BUSY, SORT_CPU };
static const char *const SORT_NAMES[] = {"name", "busy", "cpu", NULL};

typedef struct {
    gint64 jvm_id;
    const StoredThread *thread; /* under its latest name */
    const char *pool;
    gint64 named_ms;
    gint64 cpu_us, total_ms, busy_ms, samples;
    const char *peer; /* that it waited for the longest, while it was busy */
    gint64 peer_ms;

    guint first_bucket;
    GString *letters; /* from first_bucket on, so that a short life takes little room */
    guint bucket;     /* the one being weighed */
    gint64 weights_ms[ACTIVITY_COUNT];

    guint64 mask; /* of the present segment, like `activities` */
    guint8 activities[1 << SEGMENT_SHIFT];
} Lane;

typedef struct {
    Dictionary *dictionary;
    Axis axis;
    const ScanJvm *jvm;
    GHashTable *by_java_id; /* of the present JVM */
    GPtrArray *lanes;
    GPtrArray *touched; /* by the present segment */
    IdMap peer_ms;      /* by lane and peer */
} Reader;

static void free_lane(gpointer data) {
    g_string_free(((Lane *)data)->letters, TRUE);
    g_free(data);
}

static Lane *lane_of(Reader *reader, const StoredThread *thread) {
    Lane *lane = g_hash_table_lookup(reader->by_java_id, &thread->java_id);
    if (!lane) {
        lane = g_new(Lane, 1);
        *lane = (Lane){.jvm_id = reader->jvm->id,
                       .named_ms = TIME_EARLIEST,
                       .cpu_us = -1,
                       .letters = g_string_new(NULL)};
        g_hash_table_insert(reader->by_java_id, (gpointer)&thread->java_id, lane);
        g_ptr_array_add(reader->lanes, lane);
    }
    return lane;
}

static void add_peer(Reader *reader, Lane *lane, const char *peer, gint64 weight_ms) {
    guint64 key = hash_number(GPOINTER_TO_SIZE(lane), GPOINTER_TO_SIZE(peer));
    gint64 total_ms = id_map_get(&reader->peer_ms, key) + weight_ms;
    if (total_ms)
        id_map_put(&reader->peer_ms, key, total_ms);
    if (total_ms > lane->peer_ms) {
        lane->peer = peer;
        lane->peer_ms = total_ms;
    }
}

static void add_run(Reader *reader, const Segment *segment, const Run *run) {
    const StoredThread *thread = dictionary_thread(reader->dictionary, run->thread_id);
    Lane *lane = lane_of(reader, thread);
    if (!lane->mask)
        g_ptr_array_add(reader->touched, lane);
    lane->mask |= run->mask;
    if (run->shape->facts[FACT_PEER] && run->shape->activity != ACTIVITY_IDLE)
        add_peer(reader, lane, run->shape->facts[FACT_PEER], segment_weight_ms(segment, run->mask));
    if (run->cpu_us >= 0)
        lane->cpu_us = MAX(lane->cpu_us, 0) + run->cpu_us;
    guint bit = 0;
    for (guint64 mask = run->mask; mask;) {
        bit = mask_pop(&mask);
        lane->activities[bit] = (guint8)run->shape->activity;
    }
    if (segment->dumps[bit].time_ms >= lane->named_ms) {
        lane->named_ms = segment->dumps[bit].time_ms;
        lane->thread = thread;
        lane->pool = run->shape->pool;
    }
}

static char letter_of(Activity activity) {
    return activity_name(activity)[0];
}

static void close_bucket(Lane *lane) {
    Activity heaviest = 0;
    for (Activity activity = 1; activity < ACTIVITY_COUNT; activity++)
        heaviest = lane->weights_ms[activity] > lane->weights_ms[heaviest] ? activity : heaviest;
    g_string_append_c(lane->letters, letter_of(heaviest));
    memset(lane->weights_ms, 0, sizeof lane->weights_ms);
}

static void add_sample(Lane *lane, const Axis *axis, const ScanDump *dump, Activity activity) {
    if (!lane->samples) {
        lane->first_bucket = lane->bucket = axis_index(axis, dump->time_ms);
    } else if (dump->time_ms >= axis_start_ms(axis, lane->bucket + 1)) {
        close_bucket(lane);
        /* The dump also speaks for the empty buckets that its weight reaches back over. */
        guint bucket = axis_index(axis, dump->time_ms);
        while (++lane->bucket < bucket) {
            gboolean reached =
                axis_start_ms(axis, lane->bucket + 1) > dump->time_ms - dump->weight_ms;
            g_string_append_c(lane->letters, reached ? letter_of(activity) : UNSEEN);
        }
    }
    lane->weights_ms[activity] += dump->weight_ms;
    lane->total_ms += dump->weight_ms;
    lane->busy_ms += activity == ACTIVITY_IDLE ? 0 : dump->weight_ms;
    lane->samples++;
}

static void read_segment(const Segment *segment, gpointer data) {
    Reader *reader = data;
    if (segment->jvm != reader->jvm)
        g_hash_table_remove_all(reader->by_java_id);
    reader->jvm = segment->jvm;
    for (guint i = 0; i < segment->run_count; i++)
        add_run(reader, segment, &segment->runs[i]);
    for (guint i = 0; i < reader->touched->len; i++) {
        Lane *lane = reader->touched->pdata[i];
        while (lane->mask) {
            guint bit = mask_pop(&lane->mask);
            add_sample(lane, &reader->axis, &segment->dumps[bit], lane->activities[bit]);
        }
    }
    g_ptr_array_set_size(reader->touched, 0);
}

static int busiest_first(gconstpointer a, gconstpointer b) {
    gint64 left = (*(Lane *const *)a)->busy_ms, right = (*(Lane *const *)b)->busy_ms;
    return (left < right) - (left > right);
}

static int most_cpu_first(gconstpointer a, gconstpointer b) {
    gint64 left = (*(Lane *const *)a)->cpu_us, right = (*(Lane *const *)b)->cpu_us;
    return (left < right) - (left > right);
}

/* strverscmp() puts "exec-2" before "exec-10". */
static int by_pool_and_name(gconstpointer a, gconstpointer b) {
    const Lane *left = *(Lane *const *)a, *right = *(Lane *const *)b;
    int order = g_strcmp0(left->pool, right->pool);
    if (!order)
        order = (left->jvm_id > right->jvm_id) - (left->jvm_id < right->jvm_id);
    return order ? order : strverscmp(left->thread->name, right->thread->name);
}

static json_t *lane_to_json(Lane *lane, const Axis *axis) {
    close_bucket(lane);
    g_autofree char *letters = g_strnfill(axis->count, UNSEEN);
    memcpy(letters + lane->first_bucket, lane->letters->str,
           MIN(lane->letters->len, axis->count - lane->first_bucket));
    return json_pack("{sI sI ss ss? sb so sI sI sI ss ss? sI}", "jvm_id", (json_int_t)lane->jvm_id,
                     "thread_id", (json_int_t)lane->thread->java_id, "name", lane->thread->name,
                     "pool", lane->pool, "virtual", lane->thread->is_virtual, "cpu_us",
                     value_int_if(lane->cpu_us >= 0, lane->cpu_us), "total_ms",
                     (json_int_t)lane->total_ms, "busy_ms", (json_int_t)lane->busy_ms, "samples",
                     (json_int_t)lane->samples, "lane", letters, "peer", lane->peer, "peer_ms",
                     (json_int_t)lane->peer_ms);
}

json_t *query_lanes(Query *query, GError **error) {
    g_autoptr(GHashTable) by_java_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) lanes = g_ptr_array_new_with_free_func(free_lane);
    g_autoptr(GPtrArray) touched = g_ptr_array_new();
    Reader reader = {.dictionary = query->dictionary,
                     .by_java_id = by_java_id,
                     .lanes = lanes,
                     .touched = touched};
    gint64 limit = DEFAULT_LIMIT;
    int sort = SORT_NAME;
    gboolean is_read =
        parameter_int(query->parameters, "limit", 1, LIMIT_THREADS, &limit, error) &&
        parameter_choice(query->parameters, "sort", SORT_NAMES, &sort, error) &&
        axis_choose(query, AXIS_OVER_SAMPLES, &reader.axis, error) &&
        (!reader.axis.count || scan_segments(query->scan, read_segment, &reader, error));
    id_map_clear(&reader.peer_ms);
    if (!is_read)
        return NULL;

    json_t *result = axis_to_json(&reader.axis), *threads = json_array();
    json_object_set_new(result, "total", json_integer(lanes->len));
    json_object_set_new(result, "rollups_until_ms", query_rollups_until(query));
    g_ptr_array_sort(lanes, sort == SORT_CPU ? most_cpu_first : busiest_first);
    g_ptr_array_set_size(lanes, (int)MIN(lanes->len, limit));
    if (sort == SORT_NAME)
        g_ptr_array_sort(lanes, by_pool_and_name);
    for (guint i = 0; i < lanes->len; i++)
        json_array_append_new(threads, lane_to_json(lanes->pdata[i], &reader.axis));
    json_object_set_new(result, "threads", threads);
    return query_result(query, result, error);
}
