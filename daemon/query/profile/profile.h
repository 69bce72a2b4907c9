/* A selection's stacks with their weights, transformed and grouped: what trees, hot spots and
 * profile exports are made from. */
#pragma once

#include "diagnose/rules.h"
#include "query/profile/batches.h"
#include "query/profile/locations.h"
#include "query/selection/selection.h"
#include "store/read/shape_totals.h"

typedef enum { SIDE_SELECTION, SIDE_BASELINE, SIDE_COUNT } Side;

/* One stack's part of one side. Several traces may have the same locations. */
typedef struct {
    Location **locations; /* outermost first */
    guint depth;          /* at least 1 */
    Side side;
    gboolean is_folded; /* it stands for stacks whose frames were left out */
    Shape shape;        /* all zeros in a capture */
    gint64 value;       /* in the profile's unit */
    gint64 samples;
    /* The sum over its samples of all the side's thread time in that dump. */
    double dump_thread_time;
    Batches batches; /* its value over time, in a comparison of dumps */
} Trace;

/* What one side of a profile rests on. */
typedef struct {
    Coverage coverage;
    Batches jvm_ms; /* in a comparison of dumps */
    double effective_samples;
    double busy_samples; /* (Σw)²/Σw², where w is a dump's thread time */
    gboolean knows_dump_thread_time;
    gint64 selected;                   /* the traces' value before the transforms */
    gint64 total;                      /* and after them */
    gint64 samples;                    /* likewise */
    gint64 activities[ACTIVITY_COUNT]; /* likewise */
    gint64 running_from_memory; /* the part of the running time that no safepoint has biased */
    gint64 folded;              /* the part of `selected` that is in folded traces */
} Basis;

typedef enum { UNIT_MS, UNIT_NS, UNIT_BYTES, UNIT_COUNT } Unit;

typedef struct Profile Profile;

/* For a reader that only adds traces up, and so needs none of them folded. Whenever the profile's
 * traces are too many, they are finished, counted and dropped. The last ones stay in the profile.
 */
typedef struct {
    void (*count)(const Profile *profile, gpointer data);
    gpointer data;
} TraceCounter;

struct Profile {
    Selection *selection;
    Dictionary *dictionary;
    Rules *rules;
    Locations *locations;
    Grouping by;
    const char *capture; /* its kind, or NULL for dumps */
    Unit unit;
    GArray *traces; /* of Trace */
    Basis bases[SIDE_COUNT];
    GPtrArray *unmatched_steps; /* the transforms that named no frame, as text */
    GPtrArray *services;        /* the names of those that had dumps or captures in the selection */
    char *transform, *detail;
    char *search;         /* that the traces were narrowed by, or NULL */
    TraceCounter counter; /* without `count`, too many traces are folded */
    gboolean has_dropped_traces;
};

/* Reads a selection's parameters, and by, transform, capture and detail. After this, nothing that
 * is done with the profile reads the store. */
Profile *profile_read(Db *db, const Settings *settings, GHashTable *parameters, Grouping default_by,
                      GError **error);
Profile *profile_read_counting(Db *db, const Settings *settings, GHashTable *parameters,
                               TraceCounter counter, GError **error);

/* The same for a selection that is ready, which it takes over. */
Profile *profile_of(Db *db, const Settings *settings, Selection *selection, GHashTable *parameters,
                    Grouping default_by, GError **error);
void profile_free(Profile *profile);

/* Gives the traces so far to the counter, and drops them. */
void profile_count_and_drop(Profile *profile);

static inline Trace *profile_trace(const Profile *profile, guint index) {
    return &g_array_index(profile->traces, Trace, index);
}

/* The name of a location that is in a trace. */
static inline const Name *profile_name(const Profile *profile, const Location *location) {
    return location->names[profile->by];
}

/* The share of the running time that was read from memory. */
static inline double basis_memory_share(const Basis *basis) {
    return (double)basis->running_from_memory / (double)MAX(basis->activities[ACTIVITY_RUNNING], 1);
}

static inline gboolean profile_compares(const Profile *profile) {
    return profile->selection->baseline != NULL;
}

/* Adds up those of the traces that have the same names. The result borrows their locations. */
GArray *profile_join_equal(const Profile *profile, const GArray *traces);

/* Names its services, and its kind of capture. Free it. */
char *profile_title(const Profile *profile);

gboolean profile_is_app(const Profile *profile, const Location *location);

/* Whether each name, by its index, holds this search_text() in any case. Free it. */
gboolean *profile_search(const Profile *profile, const char *typed);

/* Removes the traces without such a name. The bases still count them. */
void profile_keep_matches(Profile *profile, const char *typed);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)
