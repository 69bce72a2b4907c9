/* What the sources that read a JVM's memory share: the reader, and whether it may be trusted. It is
 * trusted once it has shown the same stacks as a real dump. */
#pragma once

#include "jvm/metrics/meter.h"
#include "jvm/reader/reader.h"
#include "sample/sources/source.h"

enum { FIRST_JDK_WITH_VIRTUAL_THREADS = 21 };

/* Is told why memory is not read, or not in full, when that is found out. */
typedef void (*MemoryNoticeFunc)(const char *text, gpointer data);

typedef struct {
    const Clock *clock;
    const JvmInfo *jvm;
    Meter *meter;
    Reader *reader; /* NULL if the broker may not start one */
    MemoryNoticeFunc notify;
    gpointer data;
    const ServiceSettings *service; /* its owner keeps this current */

    ReaderGreeting greeting; /* zero until the first read */
    gboolean is_verified, is_rejected;
    char *problem;              /* why it is rejected, or why it has lost its verification */
    char *sampling_problem;     /* why running threads cannot be read */
    guint mismatches, failures; /* in a row */
    gint64 next_check_us, retry_us;
    gint64 crowded_until_us;    /* till then, reads are expected to miss too many threads */
    guint choice;               /* of virtual threads */
    gint64 used_us, checked_us; /* when a read was last stored, and when one last passed a check */
    gint64 asked_us;            /* when it last answered questions about waits */
    gboolean reads_requests;
    guint lacks; /* why threads of the latest read had no statement or request: bits of TextLack */
    Dump *last_dump; /* the latest real one, or NULL */
} MemoryClient;

/* The arguments must outlast it. `broker` is NULL if it lacks PERMIT_MEMORY. */
MemoryClient *memory_client_new(const Clock *clock, Broker *broker, const Candidate *candidate,
                                Meter *meter, MemoryNoticeFunc notify, gpointer data);
void memory_client_free(MemoryClient *client);

/* As reader_set_places(). */
void memory_client_set_places(MemoryClient *client, const TextPlaces *places);

/* Ends the reader's process, until the next read. */
void memory_client_stop(MemoryClient *client);

/* From any thread: waits end at once, now and later. */
void memory_client_cancel(MemoryClient *client);

/* Why it is to take every sample that it can, or NULL. */
const char *memory_client_why_preferred(const MemoryClient *client);

/* Why it must not even read, or NULL. */
const char *memory_client_why_forbidden(const MemoryClient *client);

/* Why what it reads must not be stored, or NULL. With source = memory, a JVM that gives no dump to
 * compare with is read all the same. */
const char *memory_client_why_untrusted(const MemoryClient *client);

Dump *memory_client_read(MemoryClient *client, ReadKind kind, GError **error);

/* As reader_ask(). */
GArray *memory_client_ask(MemoryClient *client, const WaitQuestions *asked, Dump *dump,
                          GError **error);

gboolean memory_client_needs_check(const MemoryClient *client);

/* Compares a real dump with the reads before and after it. Any of them may be NULL. */
void memory_client_check(MemoryClient *client, const Dump *before, const Dump *dump,
                         const Dump *after);

/* What to keep in mind about the stacks that it reads, or NULL. */
const char *memory_client_caveat(const MemoryClient *client);
