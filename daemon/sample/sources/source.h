/* A source takes one sample of a JVM's threads when it is asked to. It knows nothing of the
 * schedule or the store, and every source gives the same model. Times are monotonic. */
#pragma once

#include "jvm/broker/obstacle.h"
#include "model/dump.h"
#include "util/clock.h"

/* A dump is missed if it is this late at one of the checks that a source makes while it waits. */
#define OVERDUE_US (2 * SECOND_US)
#define CHECK_EVERY_US (SECOND_US / 4)

/* Why there is no sample. */
typedef struct {
    Obstacle obstacle; /* OBSTACLE_NONE if the JVM answered, and the answer was of no use */
    const char *reason;
    gboolean is_unresponsive; /* the JVM is stopped or does not answer, through no fault of ours */
} SourceFailure;

typedef struct {
    gboolean with_lock_owners;
    gboolean is_in_gap;       /* the attempts before this one have failed */
    gboolean is_unresponsive; /* because the JVM is stopped or does not answer */
    gboolean has_finding;     /* so more detail is worth its cost */
    gint64 usual_pause_us;    /* 0 before the first dump */
    const Dump *last_dump;    /* of platform threads; NULL before the first */

    /* A source that has to wait calls these, so that metrics and gaps are recorded meanwhile.
     * `tick` gives the time at which it wants to be called again. */
    gint64 (*tick)(gpointer data);
    void (*overdue)(const SourceFailure *failure, gint64 sent_us, gpointer data);
    gpointer data;
} SourceRequest;

typedef enum {
    SAMPLE_TAKEN,
    SAMPLE_FAILED,    /* a missed dump */
    SAMPLE_TOO_EARLY, /* the JVM is still starting */
    SAMPLE_CANCELLED, /* sampling was paused or is ending, or the JVM is exiting */
    SAMPLE_REFUSED,   /* it will never work for this JVM */
} SourceOutcome;

typedef struct {
    SourceOutcome outcome;
    SourceFailure failure;  /* the result owns its reason */
    Dump *dump;             /* what to store; the caller sets its time, weight and pause */
    Dump *whole_dump;       /* what to diagnose, if that has more threads; otherwise NULL */
    char *waits_note;       /* which facts about waits it lacks, and why; or NULL */
    char *unsafe;           /* why no dump may follow this one, or NULL */
    const char *why_memory; /* why some of a dump's threads are from memory; static, or NULL */
    const char *caveat;     /* about the stacks from memory, or NULL; it lasts as the source does */

    /* The cost. It is known also after a failure. Only what `was_sent` can pause the JVM. */
    gboolean was_sent;
    gint64 ended_us, elapsed_us, pause_us;
    /* Something else held the JVM up meanwhile, so `pause_us` is not ours. */
    gboolean was_disturbed;
} SourceResult;

typedef struct Source Source;
struct Source {
    /* `result` is zero at first. */
    void (*take)(Source *source, const SourceRequest *request, SourceResult *result);
    /* Why it must not be asked, or NULL. A source that is always available has no such function. */
    const char *(*why_unavailable)(Source *source);
    void (*free)(Source *source);
};

static inline gboolean source_is_available(Source *source) {
    return !source->why_unavailable || !source->why_unavailable(source);
}

static inline void source_result_clear(SourceResult *result) {
    g_clear_pointer(&result->dump, dump_unref);
    g_clear_pointer(&result->whole_dump, dump_unref);
    g_free((char *)result->failure.reason);
    g_free(result->unsafe);
    g_free(result->waits_note);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SourceResult, source_result_clear)
