/* Pipes and terminals are read like files, and a saved dump has no kernel state to tell them apart.
 */
#pragma once

#include "model/dump.h"

/* Guesses the kernel state of each thread that reads one of these. Needs weight_ms and cpu_us. */
void guess_pipe_readers(Dump *dump);
