/* Says in words which step of classify.c decided a sample's activity. */
#include "diagnose/rules/rule_index.h"

static const char *const WAITS[] = {
    [PRIMITIVE_NONE] = "waits in native code",
    [PRIMITIVE_MONITOR] = "waits for a monitor",
    [PRIMITIVE_CLASS] = "waits for a class to be initialised",
    [PRIMITIVE_LOCK] = "waits for a lock",
    [PRIMITIVE_READ_LOCK] = "waits for a read lock",
    [PRIMITIVE_WRITE_LOCK] = "waits for a write lock",
    [PRIMITIVE_SEMAPHORE] = "waits for a semaphore",
    [PRIMITIVE_FUTURE] = "waits for a future",
    [PRIMITIVE_LATCH] = "waits for a latch",
    [PRIMITIVE_JOIN] = "waits for another thread to end",
    [PRIMITIVE_TAKE] = "waits on an empty queue",
    [PRIMITIVE_PUT] = "waits for room in a queue",
    [PRIMITIVE_CONDITION] = "waits for a signal",
    [PRIMITIVE_SLEEP] = "sleeps",
    [PRIMITIVE_SELECT] = "waits in a selector",
    [PRIMITIVE_SOCKET_READ] = "reads a socket",
    [PRIMITIVE_SOCKET_CALL] = "makes a network call",
    [PRIMITIVE_PIPE] = "reads a pipe or a terminal",
    [PRIMITIVE_PROCESS] = "waits for a process",
    [PRIMITIVE_FILE] = "uses a file",
    [PRIMITIVE_ENTROPY] = "waits for entropy",
};

static const char *method_at(const Stack *stack, int depth) {
    return stack->frames[MAX(depth, 0)]->method;
}

static void say_rule(GString *out, const Rules *rules, const StackInfo *info) {
    const Rule *rule = rule_at(rules, info->rule);
    const char *conditions[][2] = {{"", rule->method},
                                   {"within ", rule->within},
                                   {"from ", rule->from},
                                   {"pool ", rule->pool}};
    g_string_append_printf(
        out, " %s rule matches: [%s]", info->by_users_rule ? "Your" : "A built-in",
        rule->section == SECTION_QUEUE ? "queue" : activity_name(rule->activity));
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        if (conditions[i][1])
            g_string_append_printf(out, " %s%s", conditions[i][0], conditions[i][1]);
    }
}

static void say_work(GString *out, const StackInfo *info, const Stack *stack) {
    g_string_append(out, " It is in the middle of work");
    if (info->in_request)
        g_string_append(out, ", because it serves a request");
    else if (info->pool_depth >= 0)
        g_string_append_printf(out, ", because it asks a pool for something in %s",
                               method_at(stack, info->pool_depth));
    else if (info->in_call)
        g_string_append_printf(out, ", because it makes a call of the category %s",
                               info->if_busy.category);
    else if (info->on_event_loop)
        g_string_append(out, ", because an event loop has called this code");
    else if (info->place_depth >= 0)
        g_string_append_printf(out, ", as the call of %s shows",
                               method_at(stack, info->place_depth));
    g_string_append_c(out, '.');
}

static void say_place(GString *out, const StackInfo *info, const Stack *stack) {
    if (info->place == PLACE_HOME)
        g_string_append(out, " Its history shows that it usually waits there, and that no other "
                             "thread waits for it.");
    else if (info->place == PLACE_OWN_LOOP && info->seeks_input)
        g_string_append_printf(out, " It is waiting for new work, as the call of %s shows.",
                               method_at(stack, info->place_depth));
    else if (info->place == PLACE_OWN_LOOP)
        g_string_append_printf(
            out, " No call between %s and that wait does any work.",
            method_at(stack, info->entry_depth < 0 ? (int)stack->depth - 1 : info->entry_depth));
    else if (info->place == PLACE_MID_WORK)
        say_work(out, info, stack);
    else if (info->place == PLACE_UNKNOWN && !info->by_users_rule)
        g_string_append(out, " Neither its stack nor its history shows that it waits for work.");
}

/* In a rule, a space ends a method and a # begins a comment. */
static void append_pattern(GString *out, const char *before, const char *text,
                           gboolean has_spaces) {
    g_string_append(out, before);
    for (; *text; text++) {
        gboolean is_special =
            *text == '#' || *text == '[' || g_ascii_iscntrl(*text) || (*text == ' ' && !has_spaces);
        g_string_append_c(out, is_special ? '*' : *text);
    }
}

/* As narrow as is useful: the frame that waits, and whose wait it is. */
static char *opposite_rule(const StackInfo *info, const Stack *stack, const char *pool) {
    gboolean is_idle = info->classification.activity == ACTIVITY_IDLE;
    Activity busy =
        info->if_busy.activity == ACTIVITY_IDLE ? ACTIVITY_WAITING : info->if_busy.activity;
    GString *out = g_string_new(NULL);
    g_string_printf(out, "[%s]\n", activity_name(is_idle ? busy : ACTIVITY_IDLE));
    append_pattern(out, "",
                   method_at(stack, info->caller_depth < 0 ? info->wait_depth : info->caller_depth),
                   FALSE);
    if (info->app_depth > info->caller_depth)
        append_pattern(out, " within ", method_at(stack, info->app_depth), FALSE);
    else if (info->app_depth < 0 && *pool)
        append_pattern(out, " pool ", pool, TRUE);
    return g_string_free(out, FALSE);
}

Explanation rules_explain(const Rules *rules, const StackInfo *info, const Stack *stack,
                          ThreadState state, const char *pool) {
    if (!stack)
        return (Explanation){g_strdup("It has no Java frames, so its state decides."), NULL};
    if (state == STATE_BLOCKED || state == STATE_CLASS_INIT)
        return (Explanation){g_strdup_printf("The JVM says that it %s.", WAITS[info->primitive]),
                             NULL};
    if (state == STATE_RUNNABLE && stack->frames[0]->line != LINE_NATIVE)
        return (Explanation){g_strdup("The JVM says that it is RUNNABLE, in Java code."), NULL};

    GString *reason = g_string_new(NULL);
    gboolean runs = info->classification.activity == ACTIVITY_RUNNING;
    if (runs)
        g_string_printf(reason, "It is in %s, and nothing shows that it waits there.",
                        method_at(stack, 0));
    else
        g_string_printf(reason, "It %s, in %s.", WAITS[info->primitive],
                        method_at(stack, MAX(info->caller_depth, info->wait_depth)));
    if (!runs)
        say_place(reason, info, stack);
    /* The rules that only tell a socket from a file or a sleep would add nothing. */
    if (info->rule != NO_RULE && (info->by_users_rule || runs || info->place == PLACE_IDLE_BY_RULE))
        say_rule(reason, rules, info);
    return (Explanation){g_string_free(reason, FALSE), opposite_rule(info, stack, pool)};
}
