#pragma once

#include <stdbool.h>

/* Leaves this process a limit on its memory, and only the system calls that reading needs. It can
 * then open nothing, signal nobody, and write only to jstrata and to the worker. */
bool confine(void);

/* How many descriptors it may have from then on. */
int confine_descriptor_limit(void);
