/* Where a JVM runs, and the name of its service. */
#pragma once

#include "attach/broker/protocol.h"
#include "model/jvm.h"

/* Sets unit, container and pod. The facts' texts are valid UTF-8. */
void naming_locate(JvmInfo *info, const BrokerFacts *facts);

/* The name that a located JVM has unless the configuration gives it one. Never NULL.
 * `manifest` is that of its jar, or NULL. */
char *naming_service(const JvmInfo *info, const BrokerFacts *facts, const char *manifest);
