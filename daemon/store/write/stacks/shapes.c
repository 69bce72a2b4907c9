#include "store/write/stacks/shapes.h"

#include "store/read/recall.h"
#include "store/retention/garbage.h"
#include "store/write/stacks/intern.h"
#include "util/hash.h"

G_STATIC_ASSERT(sizeof(Attributes) == (4 + FACT_COUNT) * sizeof(gint64) + 6 * sizeof(int));

gint64 shapes_put_attributes(Store *store, const Attributes *attributes) {
    guint64 hash = hash_bytes(SEED_ATTRIBUTES, attributes, sizeof *attributes);
    gint64 id = intern_cached(store, hash);
    if (id)
        return id;
#define COLUMNS                                                                                    \
    "(state, kernel, pool_id, activity, category_id, taken_by, folded, native_frames_id,"          \
    " io, inbound, peer_id, path_id, statement_id, request_id)"
#define VALUES "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    const gint64 *facts = attributes->fact_ids;
    const SqlValue *values = SQL_VALUES(
        SQL_INT(attributes->state), SQL_INT(attributes->kernel), SQL_INT(attributes->pool_id),
        SQL_INT(attributes->activity), SQL_INT(attributes->category_id),
        SQL_INT(attributes->taken_by), SQL_INT(attributes->folded),
        SQL_INT(attributes->native_frames_id), SQL_INT(attributes->io),
        SQL_INT(attributes->inbound), SQL_INT(facts[FACT_PEER]), SQL_INT(facts[FACT_PATH]),
        SQL_INT(facts[FACT_STATEMENT]), SQL_INT(facts[FACT_REQUEST]));
    id = db_int_values(store->db, "SELECT id FROM attributes WHERE " COLUMNS " = " VALUES, values);
    if (!id) {
        db_int_values(store->db, "INSERT INTO attributes" COLUMNS " VALUES " VALUES, values);
        id = db_last_id(store->db);
    }
    garbage_spare(store, KIND_ATTRIBUTES, id);
    return intern_cache(store, hash, id);
}

static void add_shape(Store *store, gint64 id, gint64 stack_id, gint64 attributes_id) {
    db_run(store->db, "INSERT INTO shape VALUES (?, ?, ?)", SQL_INT(id),
           SQL_INT_IF(stack_id != id, stack_id), SQL_INT(attributes_id));
}

static gint64 find_or_add(Store *store, gint64 stack_id, gint64 attributes_id) {
    g_autoptr(Rows) own = db_query(
        store->db, "SELECT stack_id, attributes_id FROM shape WHERE id = ?", SQL_INT(stack_id));
    gboolean id_is_taken = db_next(store->db, own);
    if (id_is_taken && row_int(own, 0) == stack_id && row_int(own, 1) == attributes_id)
        return stack_id;
    gint64 id =
        db_int(store->db, "SELECT id FROM shape WHERE other_stack_id = ? AND attributes_id = ?",
               SQL_INT(stack_id), SQL_INT(attributes_id));
    if (id)
        return id;
    id = stack_id && !id_is_taken ? stack_id : store->next_stack_id++;
    add_shape(store, id, stack_id, attributes_id);
    return id;
}

gint64 shapes_put(Store *store, gint64 stack_id, gint64 attributes_id) {
    gint64 id = find_or_add(store, stack_id, attributes_id);
    garbage_spare(store, KIND_SHAPE, id);
    return id;
}

gint64 shapes_put_as(Store *store, gint64 id, gint64 stack_id, gint64 attributes_id) {
    if (db_int(store->db, "SELECT 1 FROM shape WHERE id = ?", SQL_INT(id)))
        return shapes_put(store, stack_id, attributes_id);
    add_shape(store, id, stack_id, attributes_id);
    return id;
}

void shapes_classify(Store *store, const Stack *stack, const char *pool, Attributes *attributes) {
    StackInfo info =
        recall_inspect(store->db, store->rules, stack, attributes->state, attributes->kernel, pool);
    attributes->activity = info.classification.activity;
    attributes->category_id = store_label(store, info.classification.category);
}

gint64 shapes_of_thread(Store *store, const Thread *thread, const KeptCall *call, const char *pool,
                        guint64 pool_hash) {
    const guint64 facts[] = {thread->stack ? thread->stack->hash : 0,
                             thread->state,
                             thread->kernel,
                             thread->taken_by,
                             pool_hash,
                             call->io,
                             call->inbound,
                             thread->native_frames ? hash_text(0, thread->native_frames) : 0};
    guint64 hash = hash_bytes(SEED_SHAPE, facts, sizeof facts);
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        hash = call->facts[fact] ? hash_text(hash + fact, call->facts[fact]) : hash;
    gint64 id = intern_cached(store, hash);
    if (id)
        return id;
    Attributes attributes = {.pool_id = store_label(store, pool),
                             .native_frames_id = store_label(store, thread->native_frames),
                             .state = thread->state,
                             .kernel = thread->kernel,
                             .taken_by = thread->taken_by,
                             .io = call->io,
                             .inbound = call->inbound};
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        attributes.fact_ids[fact] = store_label(store, call->facts[fact]);
    shapes_classify(store, thread->stack, pool, &attributes);
    gint64 stack_id = store_stack(store, thread->stack);
    return intern_cache(store, hash,
                        shapes_put(store, stack_id, shapes_put_attributes(store, &attributes)));
}
