/* What the diagnosis knew in earlier runs. */
#pragma once

#include "diagnose/rules.h"
#include "model/finding.h"
#include "store/format/db.h"

/* Each UsualWait of the service's live JVMs, as far as the latest of them go. */
GPtrArray *recall_usual_waits(Db *db, const char *service);

/* Each InterruptedFinding of the JVM with this identity, the latest last. */
GPtrArray *recall_interrupted_findings(Db *db, const char *identity);

/* As rules_inspect(), with what any JVM's history has shown of this place. */
StackInfo recall_inspect(Db *db, const Rules *rules, const Stack *stack, ThreadState state,
                         KernelState kernel, const char *pool);

/* The packages that were inferred to be the applications', for rules_app_depth(). */
GPtrArray *recall_app_packages(Db *db);
