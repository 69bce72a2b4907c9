/* A saved dump has no kernel state, which tells a pipe from a file, and a native method that waits
 * from one that computes. CPU times often do. */
#pragma once

#include "model/dump.h"

/* Needs weight_ms and cpu_us. */
void guess_kernel_states(Dump *dump);
