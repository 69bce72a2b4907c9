/* Which samples a query is about. */
#pragma once

#include "model/activity.h"
#include "store/format/facts.h"
#include "store/read/watermark.h"

/* The ends of a range that has none: the start of the year 1, and the end of 9999. */
#define TIME_EARLIEST G_GINT64_CONSTANT(-62135596800000)
#define TIME_LATEST G_GINT64_CONSTANT(253402300800000)

#define ACTIVITY_BIT(activity) (1u << (activity))
enum {
    ACTIVITIES_ALL = ACTIVITY_BIT(ACTIVITY_COUNT) - 1,
    ACTIVITIES_BUSY = ACTIVITIES_ALL & ~ACTIVITY_BIT(ACTIVITY_IDLE),
};

/* What is NULL or 0 does not narrow the selection. */
typedef struct Selection {
    char *service;
    gint64 pid;
    GArray *jvm_ids;       /* of gint64 */
    gint64 from_ms, to_ms; /* [from, to); TIME_EARLIEST and TIME_LATEST when not given */
    gint64 at_ms;          /* TIME_LATEST when not given */
    GRegex *thread;
    GRegex *frame; /* on a method, or on "method(File.java:12)" */
    char *pool;
    char *category;
    char *facts[FACT_COUNT];    /* each for fact_matches() */
    guint activities;           /* of ACTIVITY_BIT; 0 leaves it to the query */
    const Watermark *since;     /* only dumps stored after it; borrowed */
    struct Selection *baseline; /* what to compare with, under the same filters */
} Selection;

/* Of everything. */
Selection *selection_new(void);
void selection_free(Selection *selection);

gboolean selection_has_facts(const Selection *selection);

/* Whether a value, which may be NULL, is the pattern. An asterisk at either end of the pattern
 * stands for any text. Elsewhere it is itself, as in SQL's count(*). */
gboolean fact_matches(const char *pattern, const char *value);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)
