/* Every action, who may ask for it, and whether it needs the settings and the rules. */
#pragma once

#include "control/action.h"

/* Root, and whoever may write the store's file, may ask for anything. */
typedef enum {
    FOR_OWNER,     /* nobody else */
    FOR_JVM_OWNER, /* also a member of the store's group, for a "jvm" that runs as that member */
    FOR_GROUP,     /* also any member, who can do as much with the UI's token */
} AllowedCallers;

enum { WITHOUT_RULES, WITH_RULES };

#define ACTIONS(X)                                                                                 \
    X(status, FOR_GROUP, WITH_RULES)                                                               \
    X(mark, FOR_GROUP, WITHOUT_RULES)                                                              \
    X(pause, FOR_OWNER, WITHOUT_RULES)                                                             \
    X(resume, FOR_OWNER, WITHOUT_RULES)                                                            \
    X(import, FOR_OWNER, WITH_RULES)                                                               \
    X(add_heap_summary, FOR_OWNER, WITHOUT_RULES)                                                  \
    X(add_histogram, FOR_JVM_OWNER, WITHOUT_RULES)                                                 \
    X(add_capture, FOR_JVM_OWNER, WITH_RULES)                                                      \
    X(add_event, FOR_JVM_OWNER, WITHOUT_RULES)

#define DECLARE_ACTION(name, callers, with_rules)                                                  \
    gboolean action_##name(Action *action, GError **error);
ACTIONS(DECLARE_ACTION)
#undef DECLARE_ACTION
