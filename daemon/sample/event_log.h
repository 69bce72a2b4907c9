/* Reports what happens to one JVM's sampling: as events in its history, and as log lines that do
 * not repeat. */
#pragma once

#include "store/write/recording.h"
#include "util/clock.h"

/* What an event is about. Each Obstacle is a topic too, under its own number. */
typedef enum {
    TOPIC_SUSPENDED = 100,
    TOPIC_BAD_DUMP,
    TOPIC_OWN_STALL,
    TOPIC_OPERATION,
    TOPIC_UNSAFE,
    TOPIC_STRETCH,
    TOPIC_REST,
    TOPIC_VIRTUAL,
    TOPIC_MEMORY,
    TOPIC_UNREAD,
    TOPIC_COUNT,
} Topic;

/* An event that has not ended. It is written again as it grows. */
typedef struct {
    const char *kind;
    char *text; /* NULL while there is none */
    Topic topic;
    gint64 from_ms, written_ms;
    gboolean was_logged;
} OpenEvent;

typedef struct {
    const Clock *clock;
    Recording *recording;
    char *name; /* "checkout (pid 4711)" */
    OpenEvent gap, stretch;
    gint64 logged_ms[TOPIC_COUNT]; /* monotonic */
} EventLog;

void event_log_init(EventLog *log, const Clock *clock, Recording *recording);
void event_log_set_name(EventLog *log, const JvmInfo *jvm);
void event_log_clear(EventLog *log);

/* Whether the topic may be logged now. Each is logged at most once an hour. */
gboolean event_log_is_due(EventLog *log, Topic topic);

/* An event of kind "warning", and a log line. */
void event_log_warn(EventLog *log, gint64 now_ms, const char *text);

/* Dumps are being missed. A new topic ends the gap so far, and begins another at `from_ms`. */
void event_log_gap(EventLog *log, Topic topic, gint64 from_ms, gint64 now_ms, const char *cause);
void event_log_end_gap(EventLog *log, gint64 now_ms);

/* Dumps come less often than was asked. */
void event_log_stretch(EventLog *log, Topic topic, gint64 now_ms, const char *why);
void event_log_end_stretch(EventLog *log, gint64 now_ms);

/* Moves the end of the open events to now. */
void event_log_extend(EventLog *log, gint64 now_ms);

/* Ends the open events without a log line, because sampling stops. */
void event_log_end_all(EventLog *log, gint64 now_ms);
