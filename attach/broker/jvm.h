/* What kind of JVM a process is, from what can be read of it. */
#pragma once

#include "attach/broker/process.h"

typedef struct {
    bool has_counters;
    bool has_started;     /* its counters say so */
    bool attach_disabled; /* likewise */
} Counters;

/* OBSTACLE_NONE for HotSpot, or what else it is. Sets facts.is_java and facts.is_embedded. */
Obstacle jvm_identify(Process *process);

/* Opens the counter file, and sets facts.java_version from it or from the JDK's files. */
Counters jvm_read_counters(Process *process);

/* Whether its libjvm.so is known not to have this -XX option. */
bool jvm_lacks_option(const Process *process, const char *name);

/* Whether a second signal restores its listener. Older builds print a dump, or deadlock. */
bool jvm_can_repair_listener(Process *process);
