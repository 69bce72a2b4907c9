/* Which source takes a JVM's platform threads, and why. */
#pragma once

#include "sample/reporter.h"
#include "sample/sources/source.h"

typedef struct {
    Source *thread_dumps;
    Source *memory;   /* for when a dump is not wanted, or the budget cannot pay for it */
    Source *fallback; /* for when the JVM gives no dump */
    gboolean prefers_memory;
    gboolean reads_requests; /* then it dumps only when memory cannot take the sample */
    char *unsafe, *refusal;  /* why it must not be dumped, and why it never gives a dump; or NULL */

    const char *why_memory, *caveat; /* of the last dump, and of the last use of memory */
    gint64 read_until_us;            /* the last read counts as recent till then */
} Choice;

/* Whether no source is left. With source = memory, a JVM that is never dumped is still sampled. */
gboolean choice_is_exhausted(const Choice *choice);

/* The source that takes a sample without a pause, or NULL if that must be a dump. */
Source *choice_without_pause(const Choice *choice, gboolean budget_allows_dump);

/* After a sample: says which sources are in use. */
void choice_report(Choice *choice, const SourceResult *result, Reporter *reporter);
