/* Sums a selection by shape, from the coarsest rollups that fit, then from the samples at its
 * edges and in open segments. The result equals the sum over samples wherever those remain. */
#pragma once

#include "store/read/scan.h"

typedef struct {
    const Shape *shape;
    gint64 weight_ms;
    gint64 samples;
} ShapeTotal;

/* Some dumps of one JVM and source: a rollup's, or those of a segment within one step. A large
 * rollup comes as several slices, of which the first has its dumps. Shapes last until the visitor
 * returns. */
typedef struct {
    const ScanJvm *jvm;
    DumpSource source;
    gint64 from_ms, to_ms; /* its dumps lie in [from, to) */
    /* A whole hour that stands in for expired samples. It may span several steps, and reach past
     * the selection's range; no other slice does either. */
    gboolean coarse;
    gboolean folded; /* some of its stacks have lost frames */
    gint64 dumps, weight_ms, pause_us;
    double squared_weight;
    const ShapeTotal *totals; /* those that pass the filters; a shape may come more than once */
    guint total_count;
} Slice;

typedef void (*SliceVisitor)(const Slice *slice, gpointer data);

/* What the totals rest on. Virtual dumps are not JVM time, and count in virtual_dumps alone. */
typedef struct {
    gint64 dumps, virtual_dumps;
    gint64 jvm_ms; /* the dumps' weight */
    double squared_weight;
    gint64 from_ms, to_ms; /* the range that was counted, to the rollup; both 0 without dumps */
    gboolean coarse;       /* there was a coarse slice */
    gboolean folded;       /* or a folded one */
    gboolean frames_lost;  /* a folded one that no finer record could replace */
    gboolean incomplete;   /* expired samples are left out, because rollups know no threads */
    gboolean facts_lost;   /* or may be, because rollups have joined rare values of a filter */
} Coverage;

/* Slices come in no order. With a step, each lies within one epoch-aligned step, so a step that
 * is a multiple of ten minutes, an hour or a day is the faster for it; 0 is no step. */
gboolean scan_totals(Scan *scan, gint64 step_ms, SliceVisitor visit, gpointer data,
                     Coverage *coverage, GError **error);

/* The same for a range other than the selection's. */
gboolean scan_totals_between(Scan *scan, gint64 from_ms, gint64 to_ms, gint64 step_ms,
                             SliceVisitor visit, gpointer data, Coverage *coverage, GError **error);

/* (Σw)²/Σw²: how many dumps of equal weight would tell as much. */
double coverage_effective_dumps(const Coverage *coverage);

/* A sentence for the user if the totals are coarse or incomplete, else NULL. */
const char *coverage_note(const Coverage *coverage);

/* The same if stacks are folded, for a result that depends on their frames. */
const char *coverage_folding_note(const Coverage *coverage);
