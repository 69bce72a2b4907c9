/* Samples from a JVM's memory, by way of jstrata-reader. The JVM notices nothing. */
#pragma once

#include "attach/reader/protocol.h"
#include "attach/reader/requests/places.h"
#include "jvm/broker/broker.h"
#include "jvm/reader/records.h"

/* For one thread at a time. Every error's message is "REASON; FIX", without the pid. */
typedef struct Reader Reader;

/* Starts nothing yet. The broker needs PERMIT_MEMORY. */
Reader *reader_new(Broker *broker, int pid, guint64 start_ticks);
void reader_free(Reader *reader);

/* Starts the reader's process unless it runs. reader_read() does that by itself, also after the
 * process has died. A JVM with -XX:+DisableAttachMechanism is read like any other. */
const ReaderGreeting *reader_connect(Reader *reader, gint64 timeout_ms, GError **error);

/* From now on it reads statements and requests there, or with NULL nowhere. The broker needs
 * PERMIT_REQUESTS, and the places must last until the next call. */
void reader_set_places(Reader *reader, const TextPlaces *places);

/* Ends the process, until the next read. */
void reader_stop(Reader *reader);

/* Whether another try can succeed, after the last failure. */
typedef enum {
    PROSPECT_GOOD,
    PROSPECT_CANCELLED,
    PROSPECT_IF_STARTING,
    PROSPECT_NONE
} ReaderProspect;
ReaderProspect reader_prospect(const Reader *reader);

/* The dump has its threads, with their total CPU time, and their locks, with owners. It lacks the
 * VM's own threads that are no Java threads, such as the collector's. A carrier has its virtual
 * thread's frames on top, on JDK 21 too. The caller fills in the time, the weight and the source.
 */
Dump *reader_read(Reader *reader, const ReaderRequest *request, EndRecord *summary,
                  gint64 timeout_ms, GError **error);

/* Gives an array of Answer, whose texts belong to `dump`. Each is to one of the questions. */
GArray *reader_ask(Reader *reader, const ReaderRequest *request, const WaitQuestions *asked,
                   Dump *dump, gint64 timeout_ms, GError **error);

static inline gboolean reader_is_tested_on(guint jdk) {
    return jdk == 8 || jdk == 11 || jdk == 17 || jdk == 21 || jdk == 25;
}

/* "REASON; FIX" for EndRecord.sampling_error. */
char *reader_explain_sampling_error(int error_number);

/* From any thread: waits, now and later, end at once. */
void reader_cancel(Reader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)
