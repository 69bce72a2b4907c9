#include "export/push/clickhouse_batch.h"

#include "query/calls/call.h"
#include "store/read/scan.h"
#include "store/read/ticks.h"
#include "util/hash.h"
#include "util/json_text.h"

enum { BATCH_TICKS = 5000 };

const char *const BATCH_TABLE_NAMES[TABLE_COUNT] = {
    "jvm_rows", "stack_rows", "dump_rows", "run_rows", "tick_rows", "finding_rows",
};

typedef struct {
    Batch *batch;
    Db *db;
    Dictionary *dictionary;
    const char *host;
    GHashTable *known_stacks;
    GHashTable *stack_hashes; /* by the stack's id */
    GHashTable *jvms;         /* by id: as outbox_jvms() gives them */
    const json_t *jvm;        /* whose rows are being read */
} Reader;

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static gint64 number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static json_t *integer_if(gboolean known, gint64 number) {
    return known ? json_integer(number) : json_null();
}

/* An id that nothing on another host has. */
static json_int_t fleet_id(const Reader *reader, const char *suffix) {
    g_autofree char *name = g_strconcat(text_of(reader->jvm, "identity"), suffix, NULL);
    return (json_int_t)(hash_text(hash_text(0, reader->host), name) >> 1);
}

static gboolean choose_jvm(Reader *reader, gint64 jvm_id) {
    reader->jvm = g_hash_table_lookup(reader->jvms, GSIZE_TO_POINTER(jvm_id));
    return reader->jvm != NULL;
}

/* Takes over the row, and adds the keys of the JVM at hand. */
static void add_row(const Reader *reader, BatchTable table, json_t *row) {
    if (table != TABLE_STACKS)
        json_object_update_new(row,
                               json_pack("{ss sI ss}", "service", text_of(reader->jvm, "service"),
                                         "jvm_id", fleet_id(reader, ""), "host",
                                         text_of(reader->jvm, "host") ?: reader->host));
    json_text_append(reader->batch->rows[table], row);
    g_string_append_c(reader->batch->rows[table], '\n');
    json_decref(row);
}

static void add_stack(const Reader *reader, const StoredStack *stack, json_int_t hash) {
    json_t *methods = json_array(), *files = json_array(), *lines = json_array();
    for (guint i = 0; i < stack->depth; i++) {
        json_array_append_new(methods, json_string(stack->frames[i]->method));
        json_array_append_new(files, json_string(stack->frames[i]->file ?: ""));
        json_array_append_new(lines, json_integer(stack->frames[i]->line));
    }
    add_row(reader, TABLE_STACKS,
            json_pack("{sI si ss? so so so sI}", "stack_id", hash, "truncated", stack->truncated,
                      "app_method", stack->app_frame ? stack->app_frame->method : NULL, "methods",
                      methods, "files", files, "lines", lines, "version",
                      (json_int_t)clock_now_ms()));
}

/* The stack's id in ClickHouse. Its row is added if it has not been sent. */
static json_int_t send_stack(const Reader *reader, gint64 stack_id) {
    gpointer key = GSIZE_TO_POINTER(stack_id);
    const json_int_t *known = g_hash_table_lookup(reader->stack_hashes, key);
    if (known || !stack_id)
        return known ? *known : 0;
    const StoredStack *stack = dictionary_stack(reader->dictionary, stack_id);
    g_autoptr(Stack) model = stored_stack_to_model(stack);
    json_int_t hash = model ? (json_int_t)model->hash : 0;
    g_hash_table_insert(reader->stack_hashes, key, g_memdup2(&hash, sizeof hash));
    if (g_hash_table_add(reader->known_stacks, key))
        add_stack(reader, stack, hash);
    return hash;
}

static const char *source_name(DumpSource source) {
    return source == SOURCE_ATTACH ? "attach" : source == SOURCE_IMPORT ? "import" : "virtual";
}

static void add_run(const Reader *reader, const Segment *segment, const Run *run) {
    const StoredThread *thread = dictionary_thread(reader->dictionary, run->thread_id);
    const Shape *shape = run->shape;
    json_int_t first_ms = segment->dumps[0].time_ms;
    json_t *places = json_array(), *offsets = json_array(), *weights = json_array();
    for (guint64 mask = run->mask; mask;) {
        guint place = mask_pop(&mask);
        json_array_append_new(places, json_integer(place));
        json_array_append_new(offsets, json_integer(segment->dumps[place].time_ms - first_ms));
        json_array_append_new(weights,
                              json_integer(segment->one_in * segment->dumps[place].weight_ms));
    }
    json_t *row = json_pack(
        "{sI sI ss sI sI sI so ss}", "segment_ms", first_ms, "segment_id", (json_int_t)segment->id,
        "source", source_name(segment->source), "thread_key", (json_int_t)thread->id, "shape_key",
        (json_int_t)shape->id, "thread_id", (json_int_t)thread->java_id, "os_tid",
        integer_if(thread->os_tid != 0, thread->os_tid), "thread_name", thread->name);
    json_object_update_new(
        row,
        json_pack("{ss ss? ss ss? sI sI so so so so}", "pool", shape->pool, "state",
                  thread_state_name(shape->state), "activity", activity_name(shape->activity),
                  "category", shape->category, "stack_id", send_stack(reader, shape->stack_id),
                  "total_ms", (json_int_t)segment->one_in * segment_weight_ms(segment, run->mask),
                  "total_cpu_us", integer_if(run->cpu_us >= 0, run->cpu_us), "places", places,
                  "offsets_ms", offsets, "weights_ms", weights));
    if (call_is_known(shape)) {
        json_object_update_new(row, call_to_json(shape, NULL));
        json_object_del(row, "peer_service");
        json_object_set_new(row, "inbound",
                            integer_if(shape->facts[FACT_PEER] != NULL, shape->inbound));
    }
    add_row(reader, TABLE_RUNS, row);
}

static int by_key(gconstpointer left, gconstpointer right) {
    const Run *a = left, *b = right;
    gint64 order = a->thread_id - b->thread_id ?: a->shape->id - b->shape->id;
    return (order > 0) - (order < 0);
}

/* The thread and the shape are the row's key, so the runs that share them are joined. */
static void add_runs(const Reader *reader, const Segment *segment) {
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(Run));
    g_array_sort(g_array_append_vals(runs, segment->runs, segment->run_count), by_key);
    for (guint i = 0; i < runs->len; i++) {
        Run *run = &g_array_index(runs, Run, i), *next = run + 1;
        if (i + 1 < runs->len && by_key(run, next) == 0) {
            next->mask |= run->mask;
            next->cpu_us = run->cpu_us < 0 ? next->cpu_us : run->cpu_us + MAX(next->cpu_us, 0);
        } else {
            add_run(reader, segment, run);
        }
    }
}

/* An array for the pools' names, and one for each of their levels. */
static json_t *levels_at(const Reader *reader, const GArray *levels, guint place) {
    json_t *arrays = json_pack("{s[]}", "pools");
    for (PoolGauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        json_object_set_new(arrays, GAUGE_NAMES[gauge], json_array());
    for (guint i = 0; i < levels->len; i++) {
        const LevelRun *level = &g_array_index(levels, LevelRun, i);
        if (!(level->mask >> place & 1))
            continue;
        json_array_append_new(
            json_object_get(arrays, "pools"),
            json_string(dictionary_label(reader->dictionary, level->pool_id) ?: ""));
        for (PoolGauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
            json_array_append_new(json_object_get(arrays, GAUGE_NAMES[gauge]),
                                  json_integer(level->counts[gauge]));
    }
    return arrays;
}

static void add_segment(const Segment *segment, gpointer data) {
    const Reader *reader = data;
    g_autoptr(GArray) levels = runs_read_levels(reader->db, segment->id);
    for (guint64 mask = segment->mask; mask;) {
        guint place = mask_pop(&mask);
        const ScanDump *dump = &segment->dumps[place];
        json_t *row = json_pack("{sI sI sI so ss}", "dump_id",
                                (json_int_t)(segment->id << SEGMENT_SHIFT | place), "time_ms",
                                (json_int_t)dump->time_ms, "weight_ms", (json_int_t)dump->weight_ms,
                                "pause_us", integer_if(dump->pause_us >= 0, dump->pause_us),
                                "source", source_name(segment->source));
        if (levels->len)
            json_object_update_new(row, levels_at(reader, levels, place));
        add_row(reader, TABLE_DUMPS, row);
    }
    add_runs(reader, segment);
}

static void read_segments(Reader *reader, const Claim *claim) {
    g_autoptr(Selection) everything = selection_new();
    g_autoptr(Scan) scan = scan_new(reader->dictionary, everything, ACTIVITIES_ALL, NULL);
    g_autoptr(GArray) segments = outbox_segments(reader->db, claim);
    for (guint i = 0; scan && i < segments->len; i++) {
        const ClaimedSegment *segment = &g_array_index(segments, ClaimedSegment, i);
        if (choose_jvm(reader, segment->jvm_id))
            scan_one_segment(scan, segment->id, add_segment, reader);
    }
    reader->batch->missing_segments = claim->last_segment - claim->after_segment - segments->len;
}

static void add_tick(const Tick *tick, gpointer reader) {
    g_autoptr(json_t) names = json_array(), readings = json_array();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (tick->values[metric] == METRIC_UNKNOWN)
            continue;
        json_array_append_new(names, json_string(METRICS[metric].name));
        json_array_append_new(readings, json_integer(tick->values[metric]));
    }
    if (json_array_size(names))
        add_row(reader, TABLE_TICKS,
                json_pack("{sI sI sO sO}", "time_ms", (json_int_t)tick->time_ms, "weight_ms",
                          (json_int_t)tick->weight_ms, "names", names, "readings", readings));
}

static void read_ticks(Reader *reader, gint64 most) {
    gint64 jvm_id = number_of(reader->jvm, "jvm_id");
    gint64 from_ms = number_of(reader->jvm, "ticks_from_ms");
    TickPosition position = {jvm_id, ticks_time_after(reader->db, jvm_id, from_ms, most)};
    if (position.next_tick_ms != G_MAXINT64)
        g_array_append_val(reader->batch->tick_positions, position);
    ticks_read(reader->db, jvm_id, from_ms, position.next_tick_ms, METRICS_ALL, add_tick, reader);
}

static void read_jvms(Reader *reader) {
    g_autoptr(json_t) jvms = outbox_jvms(reader->db);
    json_t *jvm;
    size_t i;
    json_array_foreach (jvms, i, jvm) {
        g_hash_table_insert(reader->jvms, GSIZE_TO_POINTER(number_of(jvm, "jvm_id")),
                            json_incref(jvm));
        reader->jvm = jvm;
        json_t *row = json_copy(jvm);
        json_object_del(row, "identity");
        json_object_del(row, "ticks_from_ms");
        json_object_set_new(row, "version", json_integer(clock_now_ms()));
        add_row(reader, TABLE_JVMS, row);
        if (json_is_integer(json_object_get(jvm, "ticks_from_ms")))
            read_ticks(reader, 1 + BATCH_TICKS / (gint64)json_array_size(jvms));
    }
}

static void read_findings(Reader *reader, const Claim *claim) {
    g_autoptr(json_t) findings = outbox_findings(reader->db, claim);
    json_t *finding;
    size_t i;
    json_array_foreach (findings, i, finding) {
        if (!choose_jvm(reader, number_of(finding, "jvm_id")))
            continue;
        json_object_set_new(finding, "finding_id",
                            json_integer(fleet_id(reader, text_of(finding, "key"))));
        json_object_del(finding, "key");
        add_row(reader, TABLE_FINDINGS, json_incref(finding));
    }
}

static void release(gpointer json) {
    json_decref(json);
}

Batch *batch_read(Db *db, const Claim *claim, const char *host, GHashTable *known_stacks) {
    Batch *batch = g_new(Batch, 1);
    for (BatchTable table = 0; table < TABLE_COUNT; table++)
        batch->rows[table] = g_string_new(NULL);
    batch->tick_positions = g_array_new(FALSE, FALSE, sizeof(TickPosition));
    g_autoptr(Dictionary) dictionary = dictionary_new(db);
    g_autoptr(GHashTable) stack_hashes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) jvms = g_hash_table_new_full(NULL, NULL, NULL, release);
    Reader reader = {batch, db, dictionary, host, known_stacks, stack_hashes, jvms, NULL};

    db_script(db, "BEGIN");
    read_jvms(&reader);
    read_segments(&reader, claim);
    read_findings(&reader, claim);
    db_script(db, "COMMIT");
    return batch;
}

void batch_free(Batch *batch) {
    for (BatchTable table = 0; table < TABLE_COUNT; table++)
        g_string_free(batch->rows[table], TRUE);
    g_array_unref(batch->tick_positions);
    g_free(batch);
}
