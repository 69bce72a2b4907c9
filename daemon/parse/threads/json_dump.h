/* Dumps as JSON: Thread.dump_to_file's, Spring Boot's actuator's, and Spark's. */
#pragma once

#include "parse/threads/body.h"

/* What the document says of its JVM. Empty or 0 where it does not. */
typedef struct {
    int pid;
    char time[40]; /* ISO 8601 */
    char java_version[80];
    guint unread_threads; /* whose stacks have no known form */
} JsonFacts;

/* Whether text that begins like this is such a dump. */
gboolean thread_json_opens(Span start);

Dump *thread_json_parse(BodyReader *bodies, Span text, JsonFacts *facts, GError **error);
