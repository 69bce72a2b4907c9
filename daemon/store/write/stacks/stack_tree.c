#include "store/write/stacks/stack_tree.h"

#include "store/format/layout.h"
#include "store/format/packed.h"
#include "store/retention/garbage.h"
#include "store/write/stacks/app_packages.h"
#include "store/write/stacks/intern.h"
#include "util/hash.h"

/* Where a stack leaves its base. */
typedef struct {
    gint64 base_id, shared;
    gint64 next; /* the frame that follows; at the stack's end, 0 or -1 for truncated */
} Branch;

static Branch branch_at(const StackSpec *stack, gint64 base_id, guint shared) {
    gint64 end = stack->flags & STACK_TRUNCATED ? -1 : 0;
    return (Branch){base_id, shared, shared < stack->depth ? stack->frames[shared] : end};
}

static gint64 follow_branch(Store *store, Branch branch) {
    guint64 hash = hash_bytes(SEED_BRANCH, &branch, sizeof branch);
    gint64 id = intern_cached(store, hash);
    if (id)
        return id;
    id = db_int(store->db,
                "SELECT id FROM stack WHERE base_id = ? AND shared = ? AND CASE WHEN length(frames)"
                " THEN CAST(substr(hex(frames), 1, digits) AS INT) ELSE -(flags & 1) END = +?",
                SQL_INT(branch.base_id), SQL_INT(branch.shared), SQL_INT(branch.next));
    garbage_spare(store, KIND_STACK, id);
    return intern_cache(store, hash, id);
}

static gint64 add_stack(Store *store, const StackSpec *stack, Branch branch) {
    guint32 highest = 0;
    for (guint i = branch.shared; i < stack->depth; i++)
        highest = MAX(highest, stack->frames[i]);
    /* With one digit, the half byte that pads the blob would count as a frame. */
    guint digits = MAX(2, decimal_digits(highest));
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    Decimals frames = {bytes, 0};
    for (guint i = branch.shared; i < stack->depth; i++)
        decimals_append(&frames, stack->frames[i], digits);
    gint64 id = stack->id ?: store->next_stack_id++;
    db_run(store->db, "INSERT INTO stack VALUES (?, ?, ?, ?, ?, ?, nullif(?, 0))", SQL_INT(id),
           SQL_INT(branch.base_id), SQL_INT(branch.shared), SQL_INT(digits), SQL_BLOB(bytes),
           SQL_INT(stack->flags), SQL_INT(stack->app_frame_id));
    store->stack_bytes += STACK_ROW_BYTES + SHAPE_ROW_BYTES + bytes->len;
    garbage_spare(store, KIND_STACK, id);
    return id;
}

gint64 stack_tree_put(Store *store, const StackSpec *stack) {
    Branch branch = branch_at(stack, 0, 0);
    for (gint64 id; (id = follow_branch(store, branch));) {
        const StackRow *row = stack_reader_row(store->stacks, id);
        guint shared = row->shared;
        while (shared < MIN(row->depth, stack->depth) &&
               row->frames[shared - row->shared] == stack->frames[shared])
            shared++;
        if (shared == row->depth && shared == stack->depth &&
            !((row->flags ^ stack->flags) & STACK_TRUNCATED)) {
            if (row->flags & ~stack->flags & STACK_UNLISTED)
                db_run(store->db, "UPDATE stack SET flags = ?1 WHERE id = ? AND flags != ?1",
                       SQL_INT(stack->flags), SQL_INT(id));
            return id;
        }
        if (shared <= branch.shared) {
            db_fail_damaged(store->db, "stack", id);
            return 0;
        }
        branch = branch_at(stack, id, shared);
    }
    return add_stack(store, stack, branch);
}

gint64 store_stack(Store *store, const Stack *stack) {
    gint64 id = stack ? intern_cached(store, stack->hash) : 0;
    if (id || !stack)
        return id;
    g_autofree guint32 *frames = g_new(guint32, stack->depth);
    for (guint i = 0; i < stack->depth; i++)
        frames[i] = intern_frame(store, stack->frames[stack->depth - 1 - i]);
    StackSpec spec = {frames, stack->depth, stack->truncated ? STACK_TRUNCATED : 0,
                      stack_app_frame(store, stack), 0};
    return intern_cache(store, stack->hash, stack_tree_put(store, &spec));
}
