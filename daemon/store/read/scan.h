/* Reads a selection's samples: segment by segment here, or summed with scan_totals() in
 * shape_totals.h. Run a whole query in one read transaction, so that a segment that closes counts
 * once. */
#pragma once

#include "store/format/layout.h"
#include "store/read/dictionary.h"
#include "store/read/runs.h"
#include "store/read/selection.h"

typedef struct Scan Scan;

typedef struct {
    gint64 id;
    const char *service;
    gint64 pid;           /* or 0 */
    gint64 whole_from_ms; /* samples before it have expired; TIME_EARLIEST when none have */
} ScanJvm;

/* `default_activities` applies when the selection names none. A service, pid or jvm-id that the
 * store has never had is ERROR_NOT_FOUND. Both arguments must outlive the scan. */
Scan *scan_new(Dictionary *dictionary, const Selection *selection, guint default_activities,
               GError **error);
void scan_free(Scan *scan);

Dictionary *scan_dictionary(const Scan *scan);
const Selection *scan_selection(const Scan *scan);

/* Of ScanJvm, by id: those that the selection names, whether or not they ran in its range. */
const GArray *scan_jvms(const Scan *scan);
const GArray *scan_jvm_ids(const Scan *scan); /* the same, as gint64 */

/* Totals come from rollups, whose rare stacks may be folded. After this they come from the samples
 * instead, where those remain, if the selection has no more than so many rows of them. A selection
 * by frame always does that. */
void scan_ask_for_whole_stacks(Scan *scan, gint64 most_rows);
gboolean scan_needs_whole_stacks(const Scan *scan);

/* Whether the filters pass it. A regex that gives up fails the scan, which db_ok() tells. */
gboolean scan_wants_shape(Scan *scan, const Shape *shape);
gboolean scan_wants_stack(Scan *scan, gint64 stack_id);
gboolean scan_wants_frame(Scan *scan, const StoredFrame *frame);
gboolean scan_wants_method(Scan *scan, const char *method);
gboolean scan_wants_thread(Scan *scan, gint64 thread_id);
gboolean scan_wants_thread_name(Scan *scan, const char *name);

typedef struct {
    gint64 time_ms;
    gint64 weight_ms;
    gint64 pause_us; /* -1 when unknown */
    gboolean after_gap;
} ScanDump;

/* A thread's equal samples. */
typedef struct {
    gint64 thread_id; /* for dictionary_thread() */
    const Shape *shape;
    guint64 mask;  /* the dumps that have it, within the range; never 0 */
    gint64 cpu_us; /* their part, as the `samples` view spreads it; -1 when unknown */
} Run;

typedef struct {
    gint64 id;
    const ScanJvm *jvm;
    DumpSource source; /* SOURCE_VIRTUAL is a series of its own: it adds no JVM time */
    gint64 one_in;     /* how many threads each sample stands for */
    gboolean folded;   /* some of its stacks have lost frames */
    guint64 mask;      /* which of `dumps` exist and lie in the range; never 0 */
    ScanDump dumps[1 << SEGMENT_SHIFT];
    const Run *runs; /* those that pass the filters, by thread_id */
    guint run_count;
} Segment;

gint64 segment_weight_ms(const Segment *segment, guint64 mask);

/* The segment and its shapes last until the visitor returns. The visitor may use the store, but not
 * scan it. */
typedef void (*SegmentVisitor)(const Segment *segment, gpointer data);

/* Visits JVM after JVM, each in time order, with its sources interleaved. A segment is visited
 * even if no run passes the filters, because its dumps still count. */
gboolean scan_segments(Scan *scan, SegmentVisitor visit, gpointer data, GError **error);

/* The same without any runs, which is much faster. */
gboolean scan_dumps(Scan *scan, SegmentVisitor visit, gpointer data, GError **error);

typedef enum { SEGMENTS_ALL, SEGMENTS_CLOSED, SEGMENTS_OPEN } SegmentChoice;

/* The same for one JVM and any range. Ask db_ok() afterwards. */
void scan_range(Scan *scan, const ScanJvm *jvm, gint64 from_ms, gint64 to_ms, SegmentChoice choice,
                SegmentVisitor visit, gpointer data);

/* The same for one segment, if it is the selection's. */
void scan_one_segment(Scan *scan, gint64 segment_id, SegmentVisitor visit, gpointer data);

/* The time before which samples in the selection's range have expired, or TIME_EARLIEST if none
 * have. Before it, scan_segments() finds only what was kept around findings. */
gint64 scan_expired_before_ms(const Scan *scan);

/* The smallest range that holds all of the selection's dumps, to the hour where only rollups
 * remain. FALSE when it has none. */
gboolean scan_extent(const Scan *scan, gint64 *from_ms, gint64 *to_ms);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)
