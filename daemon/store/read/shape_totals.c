#include "store/read/shape_totals.h"

#include "store/read/rollups.h"

/* A bucket of format 1 can have any number of shapes. */
enum { MOST_TOTALS = 20000 };

typedef struct {
    Scan *scan;
    Db *db;
    const ScanJvm *jvm;
    gint64 step_ms;
    gboolean needs_whole_stacks;
    SliceVisitor visit;
    gpointer data;
    Coverage *coverage;
    Slice rest;     /* what remains to be told of the bucket at hand */
    guint entries;  /* that have been read of it */
    GArray *totals; /* of ShapeTotal, for the slice at hand */
} Reader;

static void emit(Reader *reader, Slice *slice) {
    Coverage *coverage = reader->coverage;
    gboolean first = !coverage->dumps && !coverage->virtual_dumps;
    coverage->from_ms = first ? slice->from_ms : MIN(coverage->from_ms, slice->from_ms);
    coverage->to_ms = first ? slice->to_ms : MAX(coverage->to_ms, slice->to_ms);
    coverage->coarse |= slice->coarse;
    coverage->folded |= slice->folded;
    coverage->frames_lost |= slice->folded && slice->from_ms < reader->jvm->whole_from_ms;
    if (slice->source == SOURCE_VIRTUAL) {
        coverage->virtual_dumps += slice->dumps;
    } else {
        coverage->dumps += slice->dumps;
        coverage->jvm_ms += slice->weight_ms;
        coverage->squared_weight += slice->squared_weight;
    }
    slice->jvm = reader->jvm;
    slice->totals = (const ShapeTotal *)reader->totals->data;
    slice->total_count = reader->totals->len;
    reader->visit(slice, reader->data);
    g_array_set_size(reader->totals, 0);
}

/* Samples */

/* Takes the first dump out of `rest`, with the others of its step. Gives their mask. */
static guint64 take_step(const Segment *segment, guint64 *rest, gint64 step_ms, Slice *slice) {
    guint64 before = *rest;
    slice->from_ms = segment->dumps[__builtin_ctzll(*rest)].time_ms;
    gint64 end_ms = step_ms ? clock_floor(slice->from_ms, step_ms) + step_ms : TIME_LATEST;
    do {
        const ScanDump *dump = &segment->dumps[mask_pop(rest)];
        slice->to_ms = dump->time_ms + 1;
        slice->dumps++;
        slice->weight_ms += dump->weight_ms;
        slice->squared_weight += (double)dump->weight_ms * (double)dump->weight_ms;
        slice->pause_us += MAX(dump->pause_us, 0);
    } while (*rest && segment->dumps[__builtin_ctzll(*rest)].time_ms < end_ms);
    return before & ~*rest;
}

static void sum_segment(const Segment *segment, gpointer data) {
    Reader *reader = data;
    reader->coverage->frames_lost |= segment->folded;
    for (guint64 rest = segment->mask; rest;) {
        Slice slice = {.source = segment->source, .folded = segment->folded};
        guint64 step = take_step(segment, &rest, reader->step_ms, &slice);
        for (const Run *run = segment->runs; run < segment->runs + segment->run_count; run++) {
            guint64 mask = run->mask & step;
            if (!mask)
                continue;
            ShapeTotal sum = {run->shape,
                              segment->one_in * (mask == step ? slice.weight_ms
                                                              : segment_weight_ms(segment, mask)),
                              __builtin_popcountll(mask)};
            g_array_append_val(reader->totals, sum);
        }
        emit(reader, &slice);
    }
}

static void sum_samples(Reader *reader, gint64 from_ms, gint64 to_ms, SegmentChoice choice) {
    scan_range(reader->scan, reader->jvm, from_ms, to_ms, choice, sum_segment, reader);
}

/* Rollups */

static Slice slice_of(const Bucket *bucket) {
    return (Slice){
        .source = bucket->key.source,
        .from_ms = bucket->key.start_ms,
        .to_ms = bucket->key.start_ms + LEVEL_SPAN_MS[bucket->key.level],
        .folded = bucket->folded,
        .dumps = bucket->dumps,
        .weight_ms = bucket->weight_ms,
        .pause_us = bucket->pause_us,
        .squared_weight = bucket->squared_weight,
    };
}

static void emit_part_of_bucket(Reader *reader) {
    Slice *rest = &reader->rest;
    emit(reader, rest);
    rest->dumps = rest->weight_ms = rest->pause_us = 0;
    rest->squared_weight = 0;
    dictionary_release_shapes(scan_dictionary(reader->scan));
}

static void add_entry(const RollupEntry *entry, gpointer data) {
    Reader *reader = data;
    if (++reader->entries % MOST_TOTALS == 0)
        emit_part_of_bucket(reader);
    const Shape *shape = dictionary_shape(scan_dictionary(reader->scan), entry->shape_id);
    if (scan_wants_shape(reader->scan, shape))
        g_array_append_vals(reader->totals, &(ShapeTotal){shape, entry->weight_ms, entry->samples},
                            1);
}

typedef struct {
    Scan *scan;
    gboolean is_found;
} JoinedFactSearch;

static void look_for_joined_fact(const RollupEntry *entry, gpointer data) {
    JoinedFactSearch *search = data;
    const Shape *shape = dictionary_shape(scan_dictionary(search->scan), entry->shape_id);
    for (Fact fact = 0; shape->folded && fact < FACT_COUNT; fact++)
        search->is_found |= scan_selection(search->scan)->facts[fact] &&
                            g_strcmp0(shape->facts[fact], OTHER_FACT) == 0;
}

/* Whether folding may have joined a value that the selection asks for with others. */
static gboolean has_joined_facts(const Reader *reader, const Bucket *bucket) {
    JoinedFactSearch search = {reader->scan, FALSE};
    if (selection_has_facts(scan_selection(reader->scan)))
        rollups_read(reader->db, bucket->id, look_for_joined_fact, &search);
    return search.is_found;
}

static void sum_bucket(Reader *reader, const Bucket *bucket, gboolean coarse) {
    reader->rest = slice_of(bucket);
    reader->rest.coarse = coarse;
    reader->coverage->facts_lost |= bucket->folded &&
                                    bucket->key.start_ms < reader->jvm->whole_from_ms &&
                                    has_joined_facts(reader, bucket);
    reader->entries = 0;
    rollups_read(reader->db, bucket->id, add_entry, reader);
    emit_part_of_bucket(reader);
}

/* How much of a range the JVM was alive for, outside gaps. */
static gint64 sampled_ms(Reader *reader, gint64 from_ms, gint64 to_ms) {
    return db_int(reader->db,
                  "SELECT min(coalesce(ended_ms, ?3), ?3) - max(coalesce(started_ms, ?2), ?2) - "
                  " (SELECT total(min(e.ended_ms, ?3) - max(e.time_ms, ?2)) FROM event e "
                  "  WHERE jvm_id = ?1 AND kind = 'gap' AND e.time_ms < ?3 AND e.ended_ms > ?2) "
                  "FROM jvm WHERE id = ?1",
                  SQL_INT(reader->jvm->id), SQL_INT(from_ms), SQL_INT(to_ms));
}

/* Whether the samples that are left, as around a finding, can answer for a part of `hour`: they
 * are all of its dumps, or they fill that part but for one dump's weight. */
static gboolean is_kept(Reader *reader, const Slice *hour, gint64 from_ms, gint64 to_ms) {
    g_autoptr(Rows) rows = db_query(
        reader->db,
        "SELECT count(*), "
        " sum(d.weight_ms) FILTER (WHERE d.time_ms >= ? AND d.time_ms < ?) + max(d.weight_ms) "
        "FROM dump d CROSS JOIN segment s ON s.id = d.id >> ? WHERE d.jvm_id = ? "
        "AND d.time_ms >= ? AND d.time_ms < ? AND s.source = ? AND s.closed IS NOT NULL",
        SQL_INT(from_ms), SQL_INT(to_ms), SQL_INT(SEGMENT_SHIFT), SQL_INT(reader->jvm->id),
        SQL_INT(hour->from_ms), SQL_INT(hour->to_ms), SQL_INT(hour->source));
    return db_next(reader->db, rows) &&
           (row_int(rows, 0) == hour->dumps ||
            (!row_is_null(rows, 1) && row_int(rows, 1) >= sampled_ms(reader, from_ms, to_ms)));
}

/* Sums a range whose samples have expired, hour by hour. */
static void sum_expired(Reader *reader, gint64 from_ms, gint64 to_ms) {
    g_autoptr(GArray) hours =
        rollups_list(reader->db, reader->jvm->id, LEVEL_HOUR, clock_floor(from_ms, HOUR_MS), to_ms);
    gboolean by_thread = scan_selection(reader->scan)->thread != NULL;
    gboolean from_samples = FALSE;
    for (guint i = 0; i < hours->len; i++) {
        const Bucket *bucket = &g_array_index(hours, Bucket, i);
        Slice hour = slice_of(bucket);
        /* The hour's first source decides for the others. */
        if (i == 0 || bucket[-1].key.start_ms != hour.from_ms) {
            gint64 start_ms = MAX(from_ms, hour.from_ms);
            gint64 end_ms = MIN(to_ms, hour.to_ms);
            gboolean kept = is_kept(reader, &hour, start_ms, end_ms);
            reader->coverage->incomplete |= by_thread && !kept;
            from_samples = kept || by_thread;
            if (from_samples)
                sum_samples(reader, start_ms, end_ms, SEGMENTS_CLOSED);
        }
        if (!from_samples)
            sum_bucket(reader, bucket, TRUE);
    }
}

static gboolean level_fits(const Reader *reader, int level) {
    return !scan_selection(reader->scan)->thread && reader->step_ms % LEVEL_SPAN_MS[level] == 0;
}

/* Whether samples are to be read in place of this bucket. All sources of one time go together. */
static gboolean has_lost_detail(const Reader *reader, const GArray *buckets, guint index) {
    BucketKey key = g_array_index(buckets, Bucket, index).key;
    if (key.start_ms + LEVEL_SPAN_MS[key.level] <= reader->jvm->whole_from_ms)
        return FALSE;
    for (guint i = index - MIN(index, SOURCE_VIRTUAL);
         i < MIN(buckets->len, index + SOURCE_VIRTUAL + 1); i++) {
        const Bucket *other = &g_array_index(buckets, Bucket, i);
        if (other->key.start_ms == key.start_ms && other->folded &&
            (reader->needs_whole_stacks || has_joined_facts(reader, other)))
            return TRUE;
    }
    return FALSE;
}

/* Sums closed segments from this level's buckets, and what lies between them from finer ones. */
static void sum_closed(Reader *reader, int level, gint64 from_ms, gint64 to_ms) {
    if (from_ms >= to_ms)
        return;
    if (level == LEVEL_TEN_MINUTES && from_ms < reader->jvm->whole_from_ms) {
        gint64 whole_hour_ms = clock_floor(reader->jvm->whole_from_ms + HOUR_MS - 1, HOUR_MS);
        sum_expired(reader, from_ms, MIN(to_ms, whole_hour_ms));
        sum_closed(reader, level, whole_hour_ms, to_ms);
        return;
    }
    if (level < 0) {
        sum_samples(reader, from_ms, to_ms, SEGMENTS_CLOSED);
        return;
    }
    if (level_fits(reader, level)) {
        g_autoptr(GArray) buckets = rollups_list(reader->db, reader->jvm->id, level, from_ms,
                                                 clock_floor(to_ms, LEVEL_SPAN_MS[level]));
        for (guint i = 0; i < buckets->len; i++) {
            const Bucket *bucket = &g_array_index(buckets, Bucket, i);
            if (has_lost_detail(reader, buckets, i))
                continue;
            sum_closed(reader, level - 1, from_ms, bucket->key.start_ms);
            sum_bucket(reader, bucket, FALSE);
            from_ms = bucket->key.start_ms + LEVEL_SPAN_MS[level];
        }
    }
    sum_closed(reader, level - 1, from_ms, to_ms);
}

gboolean scan_totals_between(Scan *scan, gint64 from_ms, gint64 to_ms, gint64 step_ms,
                             SliceVisitor visit, gpointer data, Coverage *coverage,
                             GError **error) {
    *coverage = (Coverage){0};
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(ShapeTotal));
    Reader reader = {
        .scan = scan,
        .db = dictionary_db(scan_dictionary(scan)),
        .step_ms = step_ms,
        .needs_whole_stacks = scan_needs_whole_stacks(scan),
        .visit = visit,
        .data = data,
        .coverage = coverage,
        .totals = totals,
    };
    const GArray *jvms = scan_jvms(scan);
    for (guint i = 0; i < jvms->len; i++) {
        reader.jvm = &g_array_index(jvms, ScanJvm, i);
        if (scan_selection(scan)->since)
            sum_samples(&reader, from_ms, to_ms, SEGMENTS_CLOSED);
        else
            sum_closed(&reader, LEVEL_COUNT - 1, from_ms, to_ms);
        sum_samples(&reader, from_ms, to_ms, SEGMENTS_OPEN);
    }
    return db_ok(reader.db, error);
}

gboolean scan_totals(Scan *scan, gint64 step_ms, SliceVisitor visit, gpointer data,
                     Coverage *coverage, GError **error) {
    const Selection *selection = scan_selection(scan);
    return scan_totals_between(scan, selection->from_ms, selection->to_ms, step_ms, visit, data,
                               coverage, error);
}

double coverage_effective_dumps(const Coverage *coverage) {
    double weight = (double)coverage->jvm_ms;
    return coverage->squared_weight > 0 ? weight * weight / coverage->squared_weight : 0;
}

const char *coverage_note(const Coverage *coverage) {
    if (coverage->incomplete)
        return "Some of these samples have expired, and their hourly totals know no thread names, "
               "so "
               "they are left out. Select by pool instead of by thread to count them.";
    if (coverage->facts_lost)
        return "Some of these samples have expired. Their hourly totals keep rare peers, paths, "
               "statements and requests only as " OTHER_FACT ", so this filter may miss some time.";
    if (coverage->coarse)
        return "Some of these samples have expired. Only hourly totals remain, so whole hours are "
               "counted there.";
    return NULL;
}

#define FOLDING_NOTE                                                                               \
    "Rare stacks are folded here: " FOLDED_METHOD " stands for frames that were left out. The "    \
    "total is exact, but a method's share does not include its time within " FOLDED_METHOD ". "

const char *coverage_folding_note(const Coverage *coverage) {
    if (coverage->frames_lost)
        return FOLDING_NOTE "The store did not keep those frames, to save room. Its newest "
                            "samples are the most likely to be whole.";
    return coverage->folded ? FOLDING_NOTE
               "Choose a shorter range or add a filter to see more frames."
                            : NULL;
}
