/* Turns what is seen of one JVM into findings. It reads no clock and no file, and its memory is
 * bounded by the JVM's threads. Use each from one thread at a time, and feed it in time order. */
#pragma once

#include "diagnose/chains/neighbours.h"
#include "diagnose/rules.h"
#include "model/finding.h"
#include "model/jvm.h"
#include "model/metric.h"

typedef struct Diagnosis Diagnosis;

typedef enum {
    FINDING_OPENED,
    FINDING_CHANGED,
    FINDING_ESCALATED, /* the change that makes it critical */
    FINDING_CLOSED,
} FindingChange;

/* Called from within the functions below; `finding` lasts for the call, and its evidence is never
 * changed afterwards. Each episode is opened once, changed at most every few seconds, and closed
 * once. A cause is opened before its symptoms, which have a cause_key and need no alert. */
typedef void (*FindingFunc)(const Finding *finding, FindingChange change, gpointer data);

Diagnosis *diagnosis_new(Rules *rules, const ServiceSettings *service, FindingFunc notify,
                         gpointer data);
void diagnosis_configure(Diagnosis *diagnosis, Rules *rules, const ServiceSettings *service);

/* Before the first dump: what earlier runs knew. It copies the service's usual waits, and takes the
 * JVM's interrupted findings. `main_class` may be NULL. */
void diagnosis_recall(Diagnosis *diagnosis, const char *main_class, const GPtrArray *usual_waits,
                      GPtrArray *interrupted);

/* Lets it follow waits into the other JVMs of the list, which must outlast it. Call it again when
 * the JVM gets another name. */
void diagnosis_join(Diagnosis *diagnosis, Neighbours *neighbours, const JvmInfo *jvm);

/* Gets each UsualWait that is new or has changed, to keep it for later runs. */
typedef void (*LearnedFunc)(GPtrArray *usual_waits, gpointer data);
void diagnosis_on_learned(Diagnosis *diagnosis, LearnedFunc learned);

/* Needs time_ms, weight_ms, after_gap and, where they can be known, each thread's cpu_us and kernel
 * state. Keeps a reference to the latest dump. A dump of virtual threads should have the platform
 * threads too, which may hold what the virtual ones wait for. */
void diagnosis_add_dump(Diagnosis *diagnosis, Dump *dump);

void diagnosis_add_tick(Diagnosis *diagnosis, const Tick *tick);

/* What counters and /proc say of a JVM that gives no dump. FALSE also stands for "not known". */
typedef struct {
    gint64 time_ms;
    gint64 since_ms;            /* when the first dump that it has not given was due */
    gboolean stopped;           /* by a signal or a debugger */
    gboolean frozen;            /* with its cgroup */
    gboolean in_gc;             /* a collector has entered a pause, and not left it */
    const char *gc_cause;       /* sun.gc.cause, or NULL */
    gboolean in_safepoint;      /* a safepoint has begun, and not ended */
    const char *running_thread; /* that kept using CPU while the safepoint waited, or NULL */
    /* Only in one last call, when the late dump has come: the wait that pays for its pause. */
    gint64 unsampled_ms;
} MissedDump;

/* Call it at each tick for as long as a dump is overdue through the JVM's own fault: a request is
 * unanswered or timed out, or the JVM is stopped or frozen. The next dump ends that. */
void diagnosis_add_missed_dump(Diagnosis *diagnosis, const MissedDump *missed);

/* How a JVM ended. FALSE also stands for "not known", and an orderly exit is no finding. */
typedef struct {
    gint64 time_ms;
    gboolean abrupt;        /* it left its counter file or attach socket behind */
    int signal;             /* that ended it, or 0 */
    gboolean oom_killed;    /* it ended abruptly, and its cgroup's count of OOM kills rose */
    gboolean during_dump;   /* our request was unanswered, and the JVM was not silent before it */
    const char *crash_log;  /* the hs_err file that it wrote, or NULL */
    const char *heap_dump;  /* that it wrote for an OutOfMemoryError, or NULL */
    gboolean out_of_memory; /* it wrote that just before it ended */
} JvmExit;

/* Also closes every finding. */
void diagnosis_add_exit(Diagnosis *diagnosis, const JvmExit *ending);

/* Closes every finding as unresolved, where it was last seen, because watching stops. One that
 * still holds when the diagnosis is fed again opens again, under its key. */
void diagnosis_suspend(Diagnosis *diagnosis);

/* The same, but no finding opens again: for the end of an import, or a step of the clock. */
void diagnosis_finish(Diagnosis *diagnosis);

typedef enum {
    WANT_BURST = 1 << 0,       /* a finding opened that faster dumps would show better */
    WANT_LOCK_OWNERS = 1 << 1, /* one -l dump would name an owner; at most once an episode */
} SamplingRequest;

/* What has been requested since the last call. Feed a -l dump like any other. */
guint diagnosis_take_requests(Diagnosis *diagnosis);

/* Whether a dump so far has shown carriers, and so virtual threads that `threaddump` hides. */
gboolean diagnosis_hides_virtual_threads(const Diagnosis *diagnosis);

/* The text of the event of kind "virtual_threads" that says so, once a JVM. */
extern const char HIDDEN_VIRTUAL_THREADS_NOTICE[];

/* Reports nothing. */
void diagnosis_free(Diagnosis *diagnosis);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)
