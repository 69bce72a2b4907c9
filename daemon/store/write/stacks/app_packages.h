/* The application frame of a stack, by the rules or else by the packages inferred for the JVMs. */
#pragma once

#include "store/write/state.h"

/* Call it before the JVM's first dump is added. */
void app_packages_infer(Store *store, gint64 jvm_id, const JvmInfo *jvm, const Dump *dump);

/* The id of that frame, or 0. */
gint64 stack_app_frame(Store *store, const Stack *stack);
