#include "query/calls/futures.h"

const char FUTURES[] = "future";

enum { OUTSIDE = 1, INSIDE };

static gboolean waits_for_future(const StoredStack *stack) {
    static const char *const WAITS[] = {"java.util.concurrent.CompletableFuture.join",
                                        "java.util.concurrent.CompletableFuture.get",
                                        "java.util.concurrent.FutureTask.get", NULL};
    for (guint depth = 0; stack && depth < stack->depth; depth++) {
        const char *method = stack->frames[depth]->method;
        if (g_strv_contains(WAITS, method))
            return TRUE;
        if (!g_str_has_prefix(method, "java.") && !g_str_has_prefix(method, "jdk.") &&
            !g_str_has_prefix(method, "sun."))
            break;
    }
    return FALSE;
}

gboolean futures_include(const Query *query, IdMap *known, const Shape *shape) {
    if (shape->category || shape->activity != ACTIVITY_WAITING)
        return FALSE;
    gint64 answer = id_map_get(known, shape->stack_id);
    if (!answer) {
        gboolean waits = waits_for_future(dictionary_stack(query->dictionary, shape->stack_id));
        answer = id_map_cache(known, shape->stack_id, waits ? INSIDE : OUTSIDE);
    }
    return answer == INSIDE;
}
