/* Collects what the daemon makes a service's name of. */
#pragma once

#include "attach/broker/process.h"

/* Sets the variables and what is known of the pod in `facts`, and the handles of the command line
 * and the jar. */
void names_copy(Process *process);
