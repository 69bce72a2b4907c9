/* Gives a stack its activity: by its state, then by the rules, then by its structure. */
#include "diagnose/rules/name_hints.h"
#include "diagnose/rules/rule_index.h"

/* A pass over a stack, from its innermost frame. */
typedef struct {
    Inspection seen;
    guint depth; /* of the present frame */
    int app_package_depth;
    guint category_rule, category_depth;
    guint result_rule;
} Walk;

static void note_frame(Walk *walk, Traits traits) {
    StackInfo *info = &walk->seen.info;
    if (info->caller_depth < 0 && traits.owner != OWNER_JDK)
        info->caller_depth = walk->depth;
    /* What the application does when a library calls it back is not that library's time. */
    if (info->app_depth < 0 && walk->app_package_depth < 0 && traits.category_rule != NO_RULE) {
        if (walk->category_rule == NO_RULE) {
            walk->category_rule = traits.category_rule;
            walk->category_depth = walk->depth;
        }
        walk->seen.call_depth = walk->depth;
    }
    if (info->app_depth < 0 && traits.owner == OWNER_APPLICATION &&
        !walk->seen.rules->only_app_packages)
        info->app_depth = walk->depth;
    if (walk->app_package_depth < 0 && traits.owner == OWNER_APP_PACKAGES)
        walk->app_package_depth = walk->depth;
    if (traits.in_task && !info->is_worker)
        walk->seen.task_depth = walk->depth;
    info->is_worker |= traits.in_task;
    info->in_request |= traits.in_request;
    info->is_reserved |= traits.is_reserved;
    info->is_periodic |= traits.is_periodic;
    info->on_event_loop |= traits.on_event_loop;
    info->in_callback |= traits.in_callback;
}

static const StackInfo NO_FRAMES = {.app_depth = -1,
                                    .caller_depth = -1,
                                    .library_depth = -1,
                                    .wait_depth = -1,
                                    .entry_depth = -1,
                                    .pool_depth = -1,
                                    .place_depth = -1,
                                    .rule = NO_RULE};

static Walk walk_frames(const Rules *rules, const Stack *stack, const char *pool) {
    Walk walk = {.seen = {rules, stack, pool ?: "", NO_FRAMES, stack->depth, .call_depth = -1},
                 .app_package_depth = -1,
                 .category_rule = NO_RULE,
                 .result_rule = NO_RULE};
    for (; walk.depth < stack->depth; walk.depth++)
        note_frame(&walk, traits_of(rules, stack->frames[walk.depth]));
    if (walk.app_package_depth >= 0)
        walk.seen.info.app_depth = walk.app_package_depth;
    return walk;
}

static gboolean is_written_code(const Inspection *seen, guint depth) {
    const Frame *frame = seen->stack->frames[depth];
    return traits_of(seen->rules, frame).owner != OWNER_JDK && !name_hints(frame).is_generated;
}

/* The frames of a pool's own package are not yet the task. */
static void find_entry(Inspection *seen) {
    StackInfo *info = &seen->info;
    Frame *const *frames = seen->stack->frames;
    int outermost = -1;
    for (int depth = (int)seen->task_depth - 1; depth >= 0 && info->entry_depth < 0; depth--) {
        if (!is_written_code(seen, depth))
            continue;
        outermost = MAX(outermost, depth);
        if (!info->is_worker || !span_equal(name_of_package(frames[depth]->method),
                                            name_of_package(frames[seen->task_depth]->method)))
            info->entry_depth = depth;
    }
    info->in_task = info->is_worker && info->entry_depth >= 0;
    if (info->entry_depth < 0)
        info->entry_depth = outermost < 0 && info->caller_depth == (int)seen->task_depth
                                ? info->caller_depth
                                : outermost;
}

static void find_library_frame(Inspection *seen) {
    enum { UTILITY_FRAMES = 12 };
    StackInfo *info = &seen->info;
    info->library_depth = info->caller_depth;
    if (info->caller_depth < 0)
        return;
    for (int depth = info->caller_depth;
         depth <= MIN(info->entry_depth, info->caller_depth + UTILITY_FRAMES); depth++) {
        if (is_written_code(seen, depth) && !name_hints(seen->stack->frames[depth]).is_utility) {
            info->library_depth = depth;
            return;
        }
    }
}

static gboolean has_frame(const Stack *stack, guint from, guint to, const char *pattern) {
    for (guint i = from; i < MIN(to, stack->depth); i++) {
        if (pattern_matches(pattern, stack->frames[i]->method))
            return TRUE;
    }
    return FALSE;
}

static void note_client(guint index, gpointer data) {
    Walk *walk = data;
    const char *category = rule_at(walk->seen.rules, index)->category;
    if (category && !g_str_equal(category, CATEGORY_CONNECTION_POOL) &&
        !g_str_has_prefix(category, "JDBC"))
        walk->seen.info.pooled_for = category;
}

static void note_category(Walk *walk) {
    Inspection *seen = &walk->seen;
    StackInfo *info = &seen->info;
    if (walk->category_rule == NO_RULE)
        return;
    const Rule *rule = rule_at(seen->rules, walk->category_rule);
    const char *method = seen->stack->frames[walk->category_depth]->method;
    info->if_busy.category = rule->category;
    /* A database's or a client's own threads call nobody. */
    info->in_call = info->entry_depth > seen->call_depth &&
                    !span_equal(name_of_project(seen->stack->frames[info->entry_depth]->method),
                                name_of_project(method));
    info->in_call |= info->entry_depth == seen->call_depth && seen->stack->truncated;
    info->in_database = info->in_call && rule->section == SECTION_DATABASE;
    if (!info->in_call)
        seen->call_depth = -1;
    if (g_str_equal(rule->category, CATEGORY_CONNECTION_POOL)) {
        info->pool_depth = walk->category_depth;
        info->pools_connections = TRUE;
        /* A pool that is part of a client has that client's category as its second. */
        patterns_find(seen->rules->by_method, method, note_client, walk);
    }
}

/* Notes a rule about what the thread waits for, if all of its conditions hold. */
static void note_wait(guint index, gpointer data) {
    Walk *walk = data;
    StackInfo *info = &walk->seen.info;
    const Stack *stack = walk->seen.stack;
    const Rule *rule = rule_at(walk->seen.rules, index);
    guint top_end = info->caller_depth < 0 ? stack->depth : (guint)info->caller_depth + 1;
    if ((rule->method && walk->depth >= top_end) ||
        (rule->from && !has_frame(stack, walk->depth + 1, walk->depth + 2, rule->from)) ||
        (rule->method && rule->within && !has_frame(stack, 0, G_MAXUINT, rule->within)) ||
        (rule->pool && !pattern_matches(rule->pool, walk->seen.pool)))
        return;
    /* A queue on the way to an answer is no queue of work. */
    gboolean mid_work = info->in_request || info->pool_depth >= 0 ||
                        (info->app_depth >= 0 && walk->category_rule != NO_RULE);
    if (rule->section == SECTION_ACTIVITY || (rule->section == SECTION_QUEUE && !mid_work))
        info->rule = MIN(info->rule, index);
    if (rule->section == SECTION_RESULT)
        walk->result_rule = MIN(walk->result_rule, index);
}

static void walk_waits(Walk *walk) {
    const Rules *rules = walk->seen.rules;
    for (walk->depth = 0; walk->depth < walk->seen.stack->depth; walk->depth++) {
        const Frame *frame = walk->seen.stack->frames[walk->depth];
        Traits traits = traits_of(rules, frame);
        if (traits.names_a_starred_wait)
            patterns_find(rules->by_method, frame->method, note_wait, walk);
        else if (traits.names_a_wait)
            patterns_find_by_prefix(rules->by_method, frame->method, note_wait, walk);
    }
    patterns_find(rules->by_pool, walk->seen.pool, note_wait, walk);
}

/* Without the kernel's view only the stack can tell a pipe from a file. The JDK buffers standard
 * input and the output of child processes, and these are read as bytes or as lines of text. */
static gboolean looks_like_pipe(const Walk *walk) {
    static const char *const READERS[] = {"java.io.FileInputStream.",
                                          "java.io.Buffered",
                                          "java.io.FilterInputStream.",
                                          "java.io.InputStream",
                                          "java.io.Reader.",
                                          "java.io.DataInputStream.readLine",
                                          "java.lang.",
                                          "java.util.Scanner.",
                                          "java.util.concurrent.",
                                          "java.util.stream.",
                                          "java.util.Iterator.",
                                          "java.util.Spliterators",
                                          "sun.nio.cs.StreamDecoder.",
                                          NULL};
    const Stack *stack = walk->seen.stack;
    guint end =
        walk->seen.info.caller_depth < 0 ? stack->depth : (guint)walk->seen.info.caller_depth;
    for (guint depth = 0; depth < end; depth++) {
        const char *const *reader = READERS;
        while (*reader && !g_str_has_prefix(stack->frames[depth]->method, *reader))
            reader++;
        if (!*reader)
            return FALSE;
    }
    return walk->category_rule == NO_RULE &&
           (has_frame(stack, 0, end, "java.io.BufferedInputStream.*") ||
            (end < stack->depth && name_has_word(span_of(stack->frames[end]->method),
                                                 " tail pump pumper gobbler stdin pipe ")));
}

/* Of a thread that is not blocked, and not in Java code. */
static Activity find_activity(Walk *walk, gboolean waits, KernelState kernel) {
    StackInfo *info = &walk->seen.info;
    const Rule *rule = info->rule == NO_RULE ? NULL : rule_at(walk->seen.rules, info->rule);
    if (rule && rule->section == SECTION_QUEUE)
        return ACTIVITY_IDLE;
    if (rule && rule->activity == ACTIVITY_DISK && info->primitive == PRIMITIVE_ENTROPY)
        return ACTIVITY_WAITING;
    /* Pipes and terminals are read like files, but no disk lets its reader merely sleep. */
    if (rule && rule->activity == ACTIVITY_DISK && info->reads_stream &&
        (kernel == KERNEL_ASLEEP || kernel == KERNEL_LIKELY_ASLEEP ||
         (kernel == KERNEL_UNKNOWN && looks_like_pipe(walk)))) {
        info->primitive = PRIMITIVE_PIPE;
        return ACTIVITY_WAITING;
    }
    if (rule && (!waits || rule->activity != ACTIVITY_RUNNING))
        return rule->activity;
    if (info->primitive == PRIMITIVE_SELECT || info->primitive == PRIMITIVE_SOCKET_READ)
        return ACTIVITY_NETWORK;
    if (waits || kernel == KERNEL_ASLEEP || kernel == KERNEL_LIKELY_ASLEEP || info->primitive)
        return ACTIVITY_WAITING;
    return kernel == KERNEL_DISK ? ACTIVITY_DISK : ACTIVITY_RUNNING;
}

static void inspect_wait(Walk *walk, ThreadState state, KernelState kernel) {
    Inspection *seen = &walk->seen;
    StackInfo *info = &seen->info;
    info->reads_stream = kernel != KERNEL_DISK && g_str_has_prefix(seen->stack->frames[0]->method,
                                                                   "java.io.FileInputStream.read");
    seen->is_timed = state == STATE_TIMED_WAITING;
    walk_waits(walk);
    find_primitive(seen);
    Activity activity = find_activity(walk, seen->is_timed || state == STATE_WAITING, kernel);
    info->if_busy.activity = activity;
    info->by_users_rule = info->rule < seen->rules->first_built_in;
    if (activity == ACTIVITY_IDLE) {
        info->place = PLACE_IDLE_BY_RULE;
        return;
    }
    if (activity == ACTIVITY_RUNNING) {
        info->primitive = PRIMITIVE_NONE;
        return;
    }
    if (activity == ACTIVITY_DISK)
        info->primitive = PRIMITIVE_FILE;
    seen->only_kernel_shows_wait = activity == ACTIVITY_WAITING && !info->primitive;
    if (seen->only_kernel_shows_wait)
        info->primitive = PRIMITIVE_CONDITION;
    if (walk->result_rule != NO_RULE &&
        (info->primitive == PRIMITIVE_CONDITION || walk->result_rule < seen->rules->first_built_in))
        info->primitive = PRIMITIVE_FUTURE;
    find_pool_wait(seen);
    find_place(seen);
    if (walk->result_rule < seen->rules->first_built_in)
        info->place = PLACE_MID_WORK;
    else if (info->by_users_rule && info->place == PLACE_OWN_LOOP)
        info->place = PLACE_UNKNOWN;
}

static void conclude(StackInfo *info) {
    info->classification =
        info->place >= PLACE_OWN_LOOP ? (Classification){ACTIVITY_IDLE, NULL} : info->if_busy;
}

StackInfo rules_inspect(const Rules *rules, const Stack *stack, ThreadState state,
                        KernelState kernel, const char *pool) {
    if (!stack) {
        StackInfo info = NO_FRAMES;
        if (state == STATE_BLOCKED || state == STATE_WAITING) /* a paste that lacks its stack */
            info.if_busy.activity = state == STATE_BLOCKED ? ACTIVITY_BLOCKED : ACTIVITY_WAITING;
        else if (kernel != KERNEL_RUNNING)
            info.place = PLACE_IDLE_BY_RULE;
        conclude(&info);
        return info;
    }
    Walk walk = walk_frames(rules, stack, pool);
    StackInfo *info = &walk.seen.info;
    find_entry(&walk.seen);
    find_library_frame(&walk.seen);
    note_category(&walk);
    if (state == STATE_BLOCKED || state == STATE_CLASS_INIT) {
        info->primitive = state == STATE_BLOCKED ? PRIMITIVE_MONITOR : PRIMITIVE_CLASS;
        info->wait_depth = 0;
        info->if_busy.activity = ACTIVITY_BLOCKED;
        info->if_busy.category = state == STATE_BLOCKED ? info->if_busy.category : "class loading";
        find_place(&walk.seen);
        info->place = MIN(info->place, PLACE_MID_WORK);
    } else if (state != STATE_RUNNABLE || stack->frames[0]->line == LINE_NATIVE) {
        /* Otherwise it runs: the kernel was asked before the dump, so the dump knows better. */
        inspect_wait(&walk, state, kernel);
    }
    conclude(info);
    return *info;
}

void stack_info_learn(StackInfo *info, Learned learned) {
    if (learned == LEARNED_HOME && info->place == PLACE_UNKNOWN && !info->by_users_rule &&
        info->primitive)
        info->place = PLACE_HOME;
    else if (learned == LEARNED_WORK &&
             (info->place == PLACE_OWN_LOOP || info->place == PLACE_HOME))
        info->place = PLACE_MID_WORK;
    conclude(info);
}

int rules_app_depth(const Rules *rules, const Stack *stack, const GPtrArray *inferred) {
    if (!stack)
        return -1;
    Walk walk = walk_frames(rules, stack, NULL);
    int depth = walk.seen.info.app_depth;
    /* A server's client library stays a library in the other programs on the host. */
    for (guint i = 0; depth < 0 && inferred && i < inferred->len && !rules->only_app_packages; i++)
        depth = stack_find_package(stack, walk.seen.call_depth + 1, inferred->pdata[i]);
    return depth;
}
