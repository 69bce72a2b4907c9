#include "query/profile/traces.h"

#include "query/profile/trace_list.h"
#include "query/selection/capture_filter.h"
#include "store/read/captures.h"
#include "store/read/dumps.h"

static void add_service(Profile *profile, Side side, const ScanJvm *jvm) {
    if (side == SIDE_SELECTION && !g_ptr_array_find(profile->services, jvm->service, NULL))
        g_ptr_array_add(profile->services, (gpointer)jvm->service);
}

/* Dumps */

/* Twenty minutes of 200 threads that are somewhere else in every dump. */
enum { MOST_ROWS_OF_SAMPLES = 250000 };

typedef struct {
    TraceList *list;
    BatchPlan plan; /* all zeros unless the profile compares */
} DumpReading;

static void add_slice(const Slice *slice, gpointer data) {
    const DumpReading *reading = data;
    TraceList *list = reading->list;
    guint batch = reading->plan.step_ms ? batch_at(&reading->plan, slice->from_ms) : 0;
    add_service(list->profile, list->side, slice->jvm);
    if (slice->source != SOURCE_VIRTUAL)
        list->profile->bases[list->side].jvm_ms.of[batch] += (float)slice->weight_ms;
    for (guint i = 0; i < slice->total_count; i++) {
        const ShapeTotal *part = &slice->totals[i];
        Trace trace = {.shape = *part->shape, .value = part->weight_ms, .samples = part->samples};
        trace.batches.of[batch] = (float)part->weight_ms;
        trace_list_add(list, part->shape->id, trace, part->shape->stack_id, NULL);
    }
}

/* A rollup knows only its day or hour, but its dumps say more for as long as they are kept. */
static void narrow_to_dumps(Db *db, const GArray *jvms, Coverage *coverage) {
    gint64 first_ms = coverage->to_ms, end_ms = coverage->from_ms;
    for (guint i = 0; i < jvms->len; i++) {
        const ScanJvm *jvm = &g_array_index(jvms, ScanJvm, i);
        if (jvm->whole_from_ms > coverage->from_ms) {
            first_ms = coverage->from_ms;
            end_ms = MAX(end_ms, MIN(jvm->whole_from_ms, coverage->to_ms));
        }
        dumps_widen_range(db, jvm->id, coverage->from_ms, coverage->to_ms, &first_ms, &end_ms);
    }
    coverage->from_ms = first_ms;
    coverage->to_ms = end_ms;
}

gboolean traces_from_dumps(Profile *profile, Side side, Scan *scan, GError **error) {
    g_auto(TraceList) list = trace_list_new(profile, side);
    Basis *basis = &profile->bases[side];
    scan_ask_for_whole_stacks(scan, MOST_ROWS_OF_SAMPLES);
    DumpReading reading = {.list = &list};
    gint64 from_ms, to_ms;
    if (profile_compares(profile) && scan_extent(scan, &from_ms, &to_ms))
        reading.plan = batch_plan(from_ms, to_ms);
    if (!scan_totals(scan, reading.plan.step_ms, add_slice, &reading, &basis->coverage, error))
        return FALSE;
    basis->coverage.folded |= list.has_folded;
    if (!basis->coverage.coarse)
        narrow_to_dumps(dictionary_db(profile->dictionary), scan_jvms(scan), &basis->coverage);
    basis->effective_samples = basis->busy_samples = coverage_effective_dumps(&basis->coverage);
    return db_ok(dictionary_db(profile->dictionary), error);
}

/* Captures */

typedef struct {
    Profile *profile;
    Side side;
    TraceList *list;
    Scan *scan;
    CaptureKind kind;
    double squared_value;
} CaptureReading;

/* A traced method's stack is its caller's. */
static void add_event_group(const EventGroup *group, gpointer data) {
    CaptureReading *reading = data;
    const char *leaf = dictionary_label(reading->profile->dictionary, group->detail_id);
    if ((!group->stack_id && !leaf) ||
        !capture_filter_passes(reading->scan, group->thread_name_id, group->stack_id, leaf))
        return;
    Trace trace = {.value = group->total, .samples = group->events};
    trace_list_add(reading->list, 0, trace, group->stack_id, leaf);
    reading->squared_value += group->squared_total;
}

/* A capture without one event of the kind may not have looked for any, so it is no JVM time. */
static void measure_captures(CaptureReading *reading, const ScanJvm *jvm) {
    Db *db = dictionary_db(reading->profile->dictionary);
    const Selection *selection = scan_selection(reading->scan);
    Coverage *coverage = &reading->profile->bases[reading->side].coverage;
    g_autoptr(GArray) chunks = captures_read(db, jvm->id, selection->from_ms, selection->to_ms);
    for (guint i = 0; i < chunks->len; i++) {
        const CaptureChunk *chunk = &g_array_index(chunks, CaptureChunk, i);
        if (!capture_has_events(db, chunk->id, reading->kind))
            continue;
        gint64 from_ms = MAX(chunk->from_ms, selection->from_ms);
        gint64 to_ms = MIN(chunk->to_ms, selection->to_ms);
        coverage->from_ms = coverage->jvm_ms ? MIN(coverage->from_ms, from_ms) : from_ms;
        coverage->to_ms = MAX(coverage->to_ms, to_ms);
        coverage->jvm_ms += to_ms - from_ms;
        add_service(reading->profile, reading->side, jvm);
    }
}

gboolean traces_from_captures(Profile *profile, Side side, Scan *scan, CaptureKind kind,
                              const char *detail, GError **error) {
    g_auto(TraceList) list = trace_list_new(profile, side);
    CaptureReading reading = {profile, side, &list, scan, kind, 0};
    const Selection *selection = scan_selection(scan);
    EventGrouping grouping = {kind,
                              selection->from_ms,
                              selection->to_ms,
                              detail,
                              .by_detail = kind == CAPTURE_METHOD,
                              .by_thread = selection->thread || selection->pool};
    const GArray *jvms = scan_jvms(scan);
    for (guint i = 0; i < jvms->len; i++) {
        captures_group_events(dictionary_db(profile->dictionary),
                              g_array_index(jvms, ScanJvm, i).id, &grouping, add_event_group,
                              &reading);
        measure_captures(&reading, &g_array_index(jvms, ScanJvm, i));
    }
    Basis *basis = &profile->bases[side];
    basis->coverage.folded = list.has_folded;
    if (reading.squared_value > 0)
        basis->effective_samples = basis->busy_samples =
            (double)basis->selected * (double)basis->selected / reading.squared_value;
    return db_ok(dictionary_db(profile->dictionary), error);
}
