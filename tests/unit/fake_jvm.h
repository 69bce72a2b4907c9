/* A sampling loop on a fake clock, with fake sources and a real store. */
#pragma once

#include "sample/loop.h"

#define MS G_GINT64_CONSTANT(1000)
#define SECOND SECOND_US
#define MINUTE (60 * SECOND)

typedef struct {
    Clock clock;
    gint64 now_us, unix_offset_us;
} FakeClock;

FakeClock fake_clock(void);

/* It does what its fields say, each time that it is asked. */
typedef struct {
    Source source;
    FakeClock *clock;
    DumpSource kind;
    TakenBy taken_by;
    gint64 pause_us;
    gint64 delay_us;   /* how long the JVM keeps it waiting first */
    Obstacle obstacle; /* makes it fail */
    gboolean has_convoy;
    const char *unavailable;
    gboolean is_unavailable_at_random;
    guint asked, asked_for_lock_owners;
} FakeSource;

typedef struct {
    FakeClock clock;
    FakeSource dumps, virtual_threads;
    FakeSource memory, virtual_memory; /* unavailable at first */
    Loop *loop;
    Settings *settings;
    GString *log;

    char *path;
    Writer *writer;
    JvmInfo info;
    Candidate candidate;
    LiveHistory *history;
    Meter *meter;
    SharedStatus status;
} FakeJvm;

/* `config` has the lines of the section [defaults]. */
FakeJvm *fake_jvm_new(const char *config);
void fake_jvm_free(FakeJvm *jvm);

/* Steps the loop as the sampler's thread does, but moves the clock instead of sleeping. */
void fake_jvm_run(FakeJvm *jvm, gint64 span_us);

const JvmStatus *fake_jvm_status(FakeJvm *jvm);

/* Ends the sampling, so that all is stored, and gives the query's one number. */
gint64 fake_jvm_query(FakeJvm *jvm, const char *sql);

/* How often the text is in the log. */
guint fake_jvm_logged(FakeJvm *jvm, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeJvm, fake_jvm_free)
