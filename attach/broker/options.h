/* The options that a JVM was started with: on its command line, in its environment and in files. */
#pragma once

#include "attach/broker/process.h"

typedef void (*OptionVisitor)(const char *option, void *data);

/* OBSTACLE_ATTACH_DISABLED, OBSTACLE_FLAGS_UNREADABLE or none. `visit`, which may be NULL, is given
 * each option until there is an obstacle. */
Obstacle options_check(const Process *process, OptionVisitor visit, void *data);
