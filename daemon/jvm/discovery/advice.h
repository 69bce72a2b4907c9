/* What biases or slows a JVM's dumps, although it can be sampled. */
#pragma once

#include "jvm/reader/trial.h"

typedef struct {
    const char *name; /* "safepoint-bias" */
    const char *warning;
    const char *fix;
} Advice;

/* Of Advice, which is static. */
GPtrArray *advice_for(const Candidate *candidate, const ServiceSettings *service,
                      const ReaderTrial *memory);
