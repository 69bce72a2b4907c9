/* Virtual threads that are not mounted. A mounted one is read with its carrier. */
#pragma once

#include "attach/reader/threads/sample.h"

/* Reads them, and gives them to sample->threads. */
void virtual_read(Sample *sample);
