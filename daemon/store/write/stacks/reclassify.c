#include "store/write/stacks/reclassify.h"

#include "store/format/layout.h"
#include "store/read/dictionary.h"
#include "store/write/rollup.h"
#include "store/write/stacks/app_packages.h"
#include "store/write/stacks/shapes.h"

enum { STACKS_PER_STEP = 2000 };

gboolean reclassify_is_due(Store *store) {
    return store->rules && db_meta(store->db, "rules") != (gint64)rules_digest(store->rules);
}

static gboolean is_folded(const Stack *stack) {
    return g_str_equal(stack->frames[0]->method, FOLDED_METHOD) ||
           (stack->depth > 1 && g_str_equal(stack->frames[1]->method, FOLDED_METHOD));
}

static GArray *shapes_of_stack(Db *db, gint64 stack_id) {
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(Rows) rows = db_query(db,
                                    "SELECT id FROM shape WHERE id = ?1 AND other_stack_id IS NULL"
                                    " UNION ALL SELECT id FROM shape WHERE other_stack_id = ?1",
                                    SQL_INT(stack_id));
    while (db_next(db, rows))
        g_array_append_vals(ids, &(gint64){row_int(rows, 0)}, 1);
    return ids;
}

static void reclassify(Store *store, Dictionary *dictionary, gint64 stack_id) {
    Db *db = store->db;
    g_autoptr(Stack) stack = stored_stack_to_model(dictionary_stack(dictionary, stack_id));
    if (stack && is_folded(stack))
        return;
    if (stack)
        db_run(db,
               "UPDATE stack SET app_frame_id = nullif(?1, 0) WHERE id = ?2"
               " AND coalesce(app_frame_id, 0) != ?1",
               SQL_INT(stack_app_frame(store, stack)), SQL_INT(stack_id));
    g_autoptr(GArray) shape_ids = shapes_of_stack(db, stack_id);
    for (guint i = 0; i < shape_ids->len; i++) {
        gint64 shape_id = g_array_index(shape_ids, gint64, i);
        ShapeRow shape = stack_reader_shape(store->stacks, shape_id);
        shapes_classify(store, stack, dictionary_label(dictionary, shape.attributes.pool_id) ?: "",
                        &shape.attributes);
        gint64 attributes_id = shapes_put_attributes(store, &shape.attributes);
        if (attributes_id != shape.attributes_id)
            db_run(db, "UPDATE shape SET attributes_id = ? WHERE id = ?", SQL_INT(attributes_id),
                   SQL_INT(shape_id));
    }
}

void reclassify_stack(Store *store, gint64 stack_id) {
    g_autoptr(Dictionary) dictionary = dictionary_new(store->db);
    reclassify(store, dictionary, stack_id);
}

static void reclassify_some_stacks(Store *store, Reclassification *progress) {
    g_autoptr(Dictionary) dictionary = dictionary_new(store->db);
    for (int i = 0; i < STACKS_PER_STEP && !progress->has_done_stacks; i++) {
        reclassify(store, dictionary, progress->stack_id);
        progress->stack_id = db_int(store->db, "SELECT min(id) FROM stack WHERE id > ?",
                                    SQL_INT(progress->stack_id));
        progress->has_done_stacks = !progress->stack_id;
    }
}

/* Each level is summed from the one below, so the finest comes first. FALSE when none is left. */
static gboolean sum_next_bucket(Store *store, Reclassification *progress) {
    for (; progress->level < LEVEL_COUNT; progress->level++, progress->bucket_id = 0) {
        g_autoptr(Rows) rows = db_query(
            store->db,
            "SELECT b.id, jvm_id, start_ms, source FROM bucket b CROSS JOIN jvm j ON j.id = jvm_id"
            " WHERE b.id > ? AND folded AND level = ?2"
            " AND (?2 = ? OR start_ms >= coalesce(whole_from_ms, start_ms)) ORDER BY b.id LIMIT 1",
            SQL_INT(progress->bucket_id), SQL_INT(progress->level), SQL_INT(LEVEL_DAY));
        if (db_next(store->db, rows)) {
            progress->bucket_id = row_int(rows, 0);
            BucketKey key = {row_int(rows, 1), progress->level, row_int(rows, 2),
                             (DumpSource)row_int(rows, 3)};
            db_finish(rows);
            rollup_sum_again(store, key);
            return TRUE;
        }
    }
    return FALSE;
}

gboolean reclassify_step(Store *store, Reclassification *progress) {
    /* A history that is half done follows neither set of rules, even if the old ones come back. */
    db_run(store->db, "DELETE FROM meta WHERE key = 'rules'");
    reclassify_some_stacks(store, progress);
    if (!progress->has_done_stacks || sum_next_bucket(store, progress))
        return TRUE;
    db_run(store->db, "INSERT INTO meta VALUES ('rules', ?)", SQL_INT(rules_digest(store->rules)));
    return FALSE;
}
