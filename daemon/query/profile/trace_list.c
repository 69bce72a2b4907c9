#include "query/profile/trace_list.h"

#include "store/format/fold.h"
#include "util/hash.h"

/* For both sides together: about 32,000 stacks of 100 frames. Folding takes half as much again. */
enum { MOST_BYTES = 32 << 20, BYTES_PER_TRACE = 290 };

TraceList trace_list_new(Profile *profile, Side side) {
    return (TraceList){.profile = profile,
                       .side = side,
                       .first = profile->traces->len,
                       .most_bytes = MOST_BYTES / (profile_compares(profile) ? 2 : 1)};
}

void trace_list_clear(TraceList *list) {
    id_map_clear(&list->places);
}

static gsize bytes_of(const Trace *trace) {
    return BYTES_PER_TRACE + trace->depth * sizeof(Location *);
}

/* A location's number is its index plus 1. */
static FoldStack describe(const Trace *trace, const Location *marker, guint32 *numbers) {
    for (guint d = 0; d < trace->depth; d++)
        numbers[d] = trace->locations[d]->index + 1;
    const guint64 labels[] = {trace->shape.activity, trace->shape.state, trace->shape.taken_by,
                              GPOINTER_TO_SIZE(trace->shape.pool)};
    FoldStack stack = fold_stack_of(numbers, trace->depth, marker->index + 1);
    stack.group = hash_bytes(0, labels, sizeof labels);
    stack.weight = trace->value;
    return stack;
}

/* Gives the result its input's locations, cut short, and no value yet. */
static Trace take_result(const TraceList *list, const FoldResult *result, Location *marker) {
    Trace *input = profile_trace(list->profile, list->first + result->input), trace = *input;
    input->locations = NULL;
    trace.value = trace.samples = 0;
    trace.batches = (Batches){0};
    if (result->is_unchanged)
        return trace;
    trace.is_folded = TRUE;
    trace.depth = result->depth;
    trace.locations = g_renew(Location *, trace.locations, trace.depth + 2);
    trace.locations[trace.depth++] = marker;
    if (result->leaf)
        trace.locations[trace.depth++] = locations_at(list->profile->locations, result->leaf - 1);
    return trace;
}

static void fold(TraceList *list) {
    Profile *profile = list->profile;
    Location *marker = locations_placeholder(profile->locations, FOLDED_METHOD);
    guint count = profile->traces->len - list->first;
    g_autofree FoldStack *stacks = g_new(FoldStack, count);
    g_autofree guint32 *numbers = g_new(guint32, list->bytes / sizeof(Location *));
    for (gsize i = 0, used = 0; i < count; i++) {
        const Trace *trace = profile_trace(profile, list->first + i);
        stacks[i] = describe(trace, marker, numbers + used);
        used += trace->depth;
    }
    g_autofree guint *results_by_input = g_new(guint, count);
    g_autoptr(GArray) results = fold_stacks(stacks, count, count / 2, results_by_input);
    g_autofree Trace *folded = g_new0(Trace, results->len);
    list->bytes = 0;
    for (guint i = 0; i < results->len; i++) {
        folded[i] = take_result(list, &g_array_index(results, FoldResult, i), marker);
        list->bytes += bytes_of(&folded[i]);
    }
    for (guint i = 0; i < count; i++) {
        const Trace *input = profile_trace(profile, list->first + i);
        Trace *result = &folded[results_by_input[i]];
        for (Fact fact = 0; fact < FACT_COUNT; fact++) {
            if (result->shape.facts[fact] != input->shape.facts[fact])
                result->shape.facts[fact] = OTHER_FACT;
        }
        result->value += input->value;
        result->samples += input->samples;
        batches_add(&result->batches, &input->batches);
        if (result->is_folded && !input->is_folded)
            profile->bases[list->side].folded += input->value;
    }
    g_array_set_size(profile->traces, list->first);
    g_array_append_vals(profile->traces, folded, results->len);
    id_map_clear(&list->places);
    list->has_folded = TRUE;
    /* What cannot be folded any further must not be folded again after each new trace. */
    list->most_bytes = MAX(list->most_bytes, list->bytes / 4 * 5);
}

static void make_room(TraceList *list) {
    if (!list->profile->counter.count) {
        fold(list);
        return;
    }
    profile_count_and_drop(list->profile);
    id_map_clear(&list->places);
    list->first = list->bytes = 0;
}

static gboolean find_locations(Profile *profile, Trace *trace, gint64 stack_id, const char *leaf) {
    const StoredStack *stack = dictionary_stack(profile->dictionary, stack_id);
    guint frames = stack ? stack->depth : 0;
    if (!frames && !leaf)
        return FALSE;
    trace->locations = g_new(Location *, frames + 2);
    for (guint d = 0; d < MIN(frames, 2); d++)
        trace->is_folded |= g_str_equal(stack->frames[d]->method, FOLDED_METHOD);
    if (frames && stack->truncated)
        trace->locations[trace->depth++] = locations_placeholder(profile->locations, "[truncated]");
    while (frames)
        trace->locations[trace->depth++] =
            locations_frame(profile->locations, stack->frames[--frames]);
    if (leaf)
        trace->locations[trace->depth++] = locations_method(profile->locations, leaf);
    return TRUE;
}

void trace_list_add(TraceList *list, gint64 key, Trace trace, gint64 stack_id, const char *leaf) {
    Profile *profile = list->profile;
    gint64 place = key ? id_map_get(&list->places, key) : 0;
    if (!place && !find_locations(profile, &trace, stack_id, leaf))
        return;
    profile->bases[list->side].selected += trace.value;
    if (place ? profile_trace(profile, place - 1)->is_folded : trace.is_folded)
        profile->bases[list->side].folded += trace.value;
    if (place) {
        profile_trace(profile, place - 1)->value += trace.value;
        profile_trace(profile, place - 1)->samples += trace.samples;
        batches_add(&profile_trace(profile, place - 1)->batches, &trace.batches);
        return;
    }
    if (list->bytes > list->most_bytes)
        make_room(list);
    trace.side = list->side;
    id_map_put(&list->places, key, g_array_append_val(profile->traces, trace)->len);
    list->bytes += bytes_of(&trace);
}
