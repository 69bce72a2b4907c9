/* Estimates how a JVM's memory divides into the heap and the rest. No counter has either. */
#pragma once

#include "model/metric.h"

/* The most that eden, the survivors and the old space have held. Start it at zero. */
typedef struct {
    gint64 peaks[3];
} Footprint;

/* Sets METRIC_HEAP_TOUCHED and METRIC_NATIVE from the other values. `anonymous_bytes` is the
 * process's memory that no file backs, resident or swapped out. */
void footprint_estimate(Footprint *footprint, const char *collector, gint64 anonymous_bytes,
                        gint64 values[METRIC_COUNT]);
