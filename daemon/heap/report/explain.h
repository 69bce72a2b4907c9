#pragma once

#include "heap/report/suspects.h"
#include "util/json.h"

/* A suspect's sentences, path and thread. `leaked` is what loaders_find() gave. */
json_t *explain_suspect(Heap *heap, const Suspect *suspect, const GArray *leaked);
