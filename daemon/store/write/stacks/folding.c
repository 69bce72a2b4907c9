#include "store/write/stacks/folding.h"

#include "store/format/fold.h"
#include "store/format/layout.h"
#include "store/write/stacks/intern.h"
#include "store/write/stacks/rare_facts.h"
#include "store/write/stacks/shapes.h"
#include "store/write/stacks/stack_tree.h"

/* 8 MB of frame ids are folded at a time. */
enum { BATCH_FRAMES = 2 << 20 };

/* Different calls may take a third of the shapes that are left, and never need be fewer than this.
 */
enum { FEWEST_CALLS = 20 };

ShapeTotals shape_totals_new(Store *store) {
    return (ShapeTotals){.store = store, .entries = g_array_new(FALSE, FALSE, sizeof(RollupEntry))};
}

void shape_totals_clear(ShapeTotals *totals) {
    g_array_unref(totals->entries);
    id_map_clear(&totals->places);
    id_map_clear(&totals->bonuses);
}

void shape_totals_add(ShapeTotals *totals, const RollupEntry *entry) {
    gint64 place = id_map_get(&totals->places, entry->shape_id);
    if (!place) {
        id_map_put(&totals->places, entry->shape_id,
                   g_array_append_vals(totals->entries, entry, 1)->len);
        return;
    }
    RollupEntry *known = &g_array_index(totals->entries, RollupEntry, place - 1);
    known->weight_ms += entry->weight_ms;
    known->samples += entry->samples;
}

typedef struct {
    ShapeTotals *out;
    guint32 marker; /* the frame of FOLDED_METHOD */
    IdMap *replacements;
    GArray *entries, *stacks; /* a RollupEntry and a FoldStack for each input */
    GArray *starts;           /* of guint: where each input begins in `frames` */
    GArray *frames;
    const RareFacts *rare;
} Batch;

/* A stack's group is the id of its attributes once folded, and whether it is truncated. */
static void add_input(Batch *batch, const RollupEntry *entry) {
    Store *store = batch->out->store;
    ShapeRow shape = stack_reader_shape(store->stacks, entry->shape_id);
    guint start = batch->frames->len;
    guint flags = stack_reader_expand(store->stacks, shape.stack_id, batch->frames)->flags;
    guint depth = batch->frames->len - start;
    if (!depth) {
        shape_totals_add(batch->out, entry);
        return;
    }
    FoldStack stack =
        fold_stack_of(&g_array_index(batch->frames, guint32, start), depth, batch->marker);
    stack.weight = entry->weight_ms + id_map_get(&batch->out->bonuses, entry->shape_id);
    shape.attributes.folded = TRUE;
    rare_facts_replace(batch->rare, store, &shape.attributes);
    stack.group =
        (guint64)shapes_put_attributes(store, &shape.attributes) << 1 | (flags & STACK_TRUNCATED);
    g_array_append_vals(batch->entries, entry, 1);
    g_array_append_val(batch->stacks, stack);
    g_array_append_val(batch->starts, start);
}

static gint64 put_result(const Batch *batch, const FoldResult *result) {
    if (result->is_unchanged)
        return g_array_index(batch->entries, RollupEntry, result->input).shape_id;
    const FoldStack *input = &g_array_index(batch->stacks, FoldStack, result->input);
    g_autofree guint32 *frames = g_new(guint32, result->depth + 2);
    memcpy(frames, input->callers, result->depth * sizeof *frames);
    frames[result->depth] = batch->marker;
    frames[result->depth + 1] = result->leaf;
    StackSpec stack = {
        .frames = frames,
        .depth = result->depth + (result->leaf ? 2 : 1),
        .flags = (input->group & STACK_TRUNCATED) | (batch->replacements ? 0 : STACK_UNLISTED),
    };
    Store *store = batch->out->store;
    return shapes_put(store, stack_tree_put(store, &stack), (gint64)(input->group >> 1));
}

static void fold_batch(Batch *batch, guint limit) {
    guint count = batch->stacks->len;
    FoldStack *stacks = (FoldStack *)batch->stacks->data;
    for (guint i = 0; i < count; i++)
        stacks[i].callers =
            &g_array_index(batch->frames, guint32, g_array_index(batch->starts, guint, i));
    g_autofree guint *results_by_input = g_new0(guint, count + 1);
    g_autoptr(GArray) results = fold_stacks(stacks, count, limit, results_by_input);
    g_autofree gint64 *shape_ids = g_new0(gint64, results->len + 1);
    for (guint i = 0; i < results->len; i++)
        shape_ids[i] = put_result(batch, &g_array_index(results, FoldResult, i));
    for (guint i = 0; i < count; i++) {
        RollupEntry entry = g_array_index(batch->entries, RollupEntry, i);
        gint64 shape_id = shape_ids[results_by_input[i]];
        if (batch->replacements && shape_id && shape_id != entry.shape_id)
            id_map_put(batch->replacements, entry.shape_id, shape_id);
        entry.shape_id = shape_id;
        shape_totals_add(batch->out, &entry);
    }
    g_array_set_size(batch->entries, 0);
    g_array_set_size(batch->stacks, 0);
    g_array_set_size(batch->starts, 0);
    g_array_set_size(batch->frames, 0);
}

/* Empties the totals. */
static GArray *take_entries(ShapeTotals *totals) {
    GArray *entries = totals->entries;
    totals->entries = g_array_new(FALSE, FALSE, sizeof(RollupEntry));
    id_map_clear(&totals->places);
    return entries;
}

void shape_totals_fold(ShapeTotals *totals, guint limit, IdMap *replacements) {
    if (totals->entries->len <= limit)
        return;
    totals->has_folded = TRUE;
    g_autoptr(Frame) marker = frame_new(FOLDED_METHOD, NULL, LINE_UNKNOWN);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(RollupEntry));
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(FoldStack));
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint32));
    g_auto(RareFacts) rare =
        rare_facts_choose(totals->store, totals->entries, MAX(FEWEST_CALLS, limit / 3));
    Batch batch = {
        totals, intern_frame(totals->store, marker), replacements, entries, stacks, starts, frames,
        &rare};
    g_autoptr(GArray) waiting = take_entries(totals);
    for (guint next = 0; next < waiting->len;) {
        g_autoptr(GArray) folded_so_far = take_entries(totals);
        for (guint i = 0; i < folded_so_far->len; i++)
            add_input(&batch, &g_array_index(folded_so_far, RollupEntry, i));
        for (guint least = next + limit;
             next < waiting->len && (next < least || frames->len < BATCH_FRAMES); next++)
            add_input(&batch, &g_array_index(waiting, RollupEntry, next));
        fold_batch(&batch, limit);
    }
}
