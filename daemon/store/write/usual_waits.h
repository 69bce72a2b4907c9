/* What the diagnosis has learned of the places where threads wait. */
#pragma once

#include "store/write/state.h"

/* Also classifies again the samples of each place whose `learned` has changed. */
void usual_waits_put(Store *store, gint64 jvm_id, const GPtrArray *usual_waits);
