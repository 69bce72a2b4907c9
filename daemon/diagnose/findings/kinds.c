#include "diagnose/findings/kinds.h"

const char *const KIND_NAMES[KIND_COUNT] = {
    "deadlock",        "lock_convoy", "pool_exhausted", "busy_loop",   "event_loop_blocked",
    "carriers_pinned", "stall",       "thread_leak",    "thread_died", "gc_pressure",
    "cpu_starved",     "running_out", "unresponsive",   "jvm_died",
};
