#include "query/threads/explain.h"

#include "query/threads/instant.h"
#include "store/read/recall.h"

typedef struct {
    const Query *query;
    const Rules *rules;
    gint64 dump_id;
    json_t *busy, *idle;
} Explaining;

static json_t *explain_shape(const Explaining *explaining, const Segment *segment, const Run *run) {
    const Query *query = explaining->query;
    const Shape *shape = run->shape;
    const char *pool = shape->pool ?: "";
    g_autoptr(Stack) stack =
        stored_stack_to_model(dictionary_stack(query->dictionary, shape->stack_id));
    StackInfo info =
        recall_inspect(query->db, explaining->rules, stack, shape->state, shape->kernel, pool);
    Explanation explanation = rules_explain(explaining->rules, &info, stack, shape->state, pool);
    gint64 place = explaining->dump_id - (segment->id << SEGMENT_SHIFT);
    json_t *row = json_pack(
        "{sI ss sI ss ss si ss? ss ss ss ss?}", "jvm_id", (json_int_t)segment->jvm->id, "service",
        segment->jvm->service, "time_ms", (json_int_t)segment->dumps[place].time_ms, "thread_name",
        dictionary_thread(query->dictionary, run->thread_id)->name, "pool", pool, "threads", 0,
        "state", thread_state_name(shape->state), "activity",
        activity_name(info.classification.activity), "stored_activity",
        activity_name(shape->activity), "reason", explanation.reason, "rule", explanation.rule);
    g_free(explanation.reason);
    g_free(explanation.rule);
    json_array_append_new(
        info.classification.activity == ACTIVITY_IDLE ? explaining->idle : explaining->busy, row);
    return row;
}

static void explain_segment(const Segment *segment, gpointer data) {
    const Explaining *explaining = data;
    if (segment->id != explaining->dump_id >> SEGMENT_SHIFT)
        return;
    guint64 bit = (guint64)1 << (explaining->dump_id - (segment->id << SEGMENT_SHIFT));
    gboolean is_asked_by_name = parameter_text(explaining->query->parameters, "thread") != NULL;
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    for (const Run *run = segment->runs; run < segment->runs + segment->run_count; run++) {
        if (!(run->mask & bit) || (!run->shape->stack_id && !is_asked_by_name))
            continue;
        json_t *row = g_hash_table_lookup(rows, run->shape);
        if (!row && (row = explain_shape(explaining, segment, run)))
            g_hash_table_insert(rows, (gpointer)run->shape, row);
        json_t *threads = json_object_get(row, "threads");
        json_integer_set(threads, json_integer_value(threads) + 1);
    }
}

json_t *query_explain(Query *query, const Rules *rules, GError **error) {
    g_autoptr(GArray) dumps = instant_find_dumps(query);
    g_autoptr(json_t) idle = json_array();
    Explaining explaining = {query, rules, 0, json_array(), idle};
    for (guint i = 0; i < dumps->len; i++) {
        const InstantDump *dump = &g_array_index(dumps, InstantDump, i);
        explaining.dump_id = dump->found.id;
        scan_range(query->scan, dump->jvm, dump->found.time_ms, dump->found.time_ms + 1,
                   SEGMENTS_ALL, explain_segment, &explaining);
    }
    json_array_extend(explaining.busy, idle);
    return query_result(query, explaining.busy, error);
}
