/* Applies the rules to a stack. */
#include "diagnose/rules/rule_index.h"

typedef enum { OWNER_JDK, OWNER_LIBRARY, OWNER_APPLICATION, OWNER_APP_PACKAGES } Owner;

enum { TAG_BITS = 37 };

/* What the rules say of one frame. New stacks are mostly made of old frames, so this is cached; it
 * is one word, so that threads can share the cache without a lock. */
typedef union {
    struct {
        guint64 tag : TAG_BITS; /* of the frame's hash */
        guint64 category_rule : RULE_BITS;
        guint64 owner : 2;
        guint64 in_request : 1, in_task : 1, is_reserved : 1;
        guint64 names_a_wait : 1, names_a_starred_wait : 1;
    };
    guint64 word;
} Traits;

G_STATIC_ASSERT(sizeof(Traits) == sizeof(guint64));

typedef struct {
    const Rules *rules;
    Traits traits;
    guint owner_rule;
} Search;

static void note_trait(guint index, gpointer data) {
    Search *search = data;
    Traits *traits = &search->traits;
    switch (rule_at(search->rules, index)->section) {
    case SECTION_APP_PACKAGES:
    case SECTION_APPLICATION:
    case SECTION_JDK:
    case SECTION_LIBRARY:
        search->owner_rule = MIN(search->owner_rule, index);
        break;
    case SECTION_CATEGORY:
    case SECTION_DATABASE:
        traits->category_rule = MIN((guint)traits->category_rule, index);
        break;
    case SECTION_REQUEST:
        traits->in_request = TRUE;
        break;
    case SECTION_TASK:
        traits->in_task = TRUE;
        break;
    case SECTION_RESERVED:
        traits->is_reserved = TRUE;
        break;
    case SECTION_ACTIVITY:
    case SECTION_QUEUE:
    case SECTION_RESULT:
        traits->names_a_wait = TRUE;
        traits->names_a_starred_wait |= rule_begins_with_star(rule_at(search->rules, index));
        break;
    }
}

/* Code that has a category is a library's, unless it is said to be the application's. */
static Owner find_owner(const Search *search) {
    if (search->owner_rule == NO_RULE)
        return search->traits.category_rule == NO_RULE ? OWNER_APPLICATION : OWNER_LIBRARY;
    switch (rule_at(search->rules, search->owner_rule)->section) {
    case SECTION_JDK:
        return OWNER_JDK;
    case SECTION_LIBRARY:
        return OWNER_LIBRARY;
    case SECTION_APP_PACKAGES:
        return OWNER_APP_PACKAGES;
    default:
        return OWNER_APPLICATION;
    }
}

static Traits traits_of(const Rules *rules, const Frame *frame) {
    guint64 *slot = &rules->frame_cache[frame->hash % FRAME_CACHE_SLOTS];
    guint64 tag = frame->hash >> (64 - TAG_BITS);
    Traits cached = {.word = __atomic_load_n(slot, __ATOMIC_RELAXED)};
    if (cached.word && cached.tag == tag)
        return cached;
    Search search = {rules, {.tag = tag, .category_rule = NO_RULE}, NO_RULE};
    patterns_find(rules->by_method, frame->method, note_trait, &search);
    search.traits.owner = find_owner(&search);
    __atomic_store_n(slot, search.traits.word, __ATOMIC_RELAXED);
    return search.traits;
}

/* A pass over a stack, from its innermost frame. */
typedef struct {
    const Rules *rules;
    const Stack *stack;
    const char *pool;
    guint depth; /* of the present frame */

    int caller_depth, app_depth, app_package_depth;
    guint activity_rule, category_rule, category_depth;
    gboolean in_request, in_task, is_reserved, wants_result;
} Walk;

static void note_frame(Walk *walk, Traits traits) {
    if (walk->caller_depth < 0 && traits.owner != OWNER_JDK)
        walk->caller_depth = walk->depth;
    /* What the application does when a library calls it back is not that library's time. */
    if (walk->app_depth < 0 && walk->app_package_depth < 0 && walk->category_rule == NO_RULE) {
        walk->category_rule = traits.category_rule;
        walk->category_depth = walk->depth;
    }
    if (walk->app_depth < 0 && traits.owner == OWNER_APPLICATION && !walk->rules->only_app_packages)
        walk->app_depth = walk->depth;
    if (walk->app_package_depth < 0 && traits.owner == OWNER_APP_PACKAGES)
        walk->app_package_depth = walk->depth;
    walk->in_request |= traits.in_request;
    walk->in_task |= traits.in_task;
    walk->is_reserved |= traits.is_reserved;
}

static Walk walk_frames(const Rules *rules, const Stack *stack, const char *pool) {
    Walk walk = {.rules = rules, .stack = stack, .pool = pool ? pool : ""};
    walk.caller_depth = walk.app_depth = walk.app_package_depth = -1;
    walk.activity_rule = walk.category_rule = NO_RULE;
    for (; walk.depth < stack->depth; walk.depth++)
        note_frame(&walk, traits_of(rules, stack->frames[walk.depth]));
    if (walk.app_package_depth >= 0)
        walk.app_depth = walk.app_package_depth;
    return walk;
}

static gboolean has_frame(const Stack *stack, guint from, guint to, const char *pattern) {
    for (guint i = from; i < MIN(to, stack->depth); i++) {
        if (pattern_matches(pattern, stack->frames[i]->method))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_in_connection_pool(const Walk *walk) {
    return walk->category_rule != NO_RULE &&
           g_str_equal(rule_at(walk->rules, walk->category_rule)->category,
                       CATEGORY_CONNECTION_POOL);
}

static void note_client(guint index, gpointer data) {
    Search *search = data;
    const char *category = rule_at(search->rules, index)->category;
    if (category && !g_str_equal(category, CATEGORY_CONNECTION_POOL) &&
        !g_str_has_prefix(category, "JDBC"))
        search->traits.category_rule = MIN((guint)search->traits.category_rule, index);
}

/* A pool that is part of a client has that client's category as its second. */
static const char *find_pools_client(const Walk *walk) {
    Search search = {walk->rules, {.category_rule = NO_RULE}, NO_RULE};
    patterns_find(walk->rules->by_method, walk->stack->frames[walk->category_depth]->method,
                  note_client, &search);
    guint index = search.traits.category_rule;
    return index == NO_RULE ? NULL : rule_at(walk->rules, index)->category;
}

/* Notes a rule about what the thread waits for, if all of its conditions hold. */
static void note_wait(guint index, gpointer data) {
    Walk *walk = data;
    const Rule *rule = rule_at(walk->rules, index);
    guint top_end = walk->caller_depth < 0 ? walk->stack->depth : (guint)walk->caller_depth + 1;
    if ((rule->method && walk->depth >= top_end) ||
        (rule->from && !has_frame(walk->stack, walk->depth + 1, walk->depth + 2, rule->from)) ||
        (rule->method && rule->within && !has_frame(walk->stack, 0, G_MAXUINT, rule->within)) ||
        (rule->pool && !pattern_matches(rule->pool, walk->pool)))
        return;
    /* A queue on the way to an answer is no queue of work. */
    gboolean mid_work = walk->in_request || is_in_connection_pool(walk) ||
                        (walk->app_depth >= 0 && walk->category_rule != NO_RULE);
    if (rule->section == SECTION_ACTIVITY || (rule->section == SECTION_QUEUE && !mid_work))
        walk->activity_rule = MIN(walk->activity_rule, index);
    walk->wants_result |= rule->section == SECTION_RESULT;
}

static void walk_waits(Walk *walk) {
    for (walk->depth = 0; walk->depth < walk->stack->depth; walk->depth++) {
        const Frame *frame = walk->stack->frames[walk->depth];
        Traits traits = traits_of(walk->rules, frame);
        if (traits.names_a_wait)
            patterns_find(traits.names_a_starred_wait ? walk->rules->by_method
                                                      : walk->rules->by_prefix,
                          frame->method, note_wait, walk);
    }
    patterns_find(walk->rules->by_pool, walk->pool, note_wait, walk);
}

static gboolean reads_stream(const Stack *stack) {
    return g_str_has_prefix(stack->frames[0]->method, "java.io.FileInputStream.read");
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
    const Stack *stack = walk->stack;
    guint end = walk->caller_depth < 0 ? stack->depth : (guint)walk->caller_depth;
    for (guint depth = 0; depth < end; depth++) {
        const char *const *reader = READERS;
        while (*reader && !g_str_has_prefix(stack->frames[depth]->method, *reader))
            reader++;
        if (!*reader)
            return FALSE;
    }
    return walk->category_rule == NO_RULE &&
           has_frame(stack, 0, end, "java.io.BufferedInputStream.*");
}

static Activity find_activity(Walk *walk, ThreadState state, KernelState kernel) {
    if (state == STATE_BLOCKED || state == STATE_CLASS_INIT)
        return ACTIVITY_BLOCKED;
    /* The kernel was asked a moment before the dump, so the dump knows better. */
    if (state == STATE_RUNNABLE && walk->stack->frames[0]->line != LINE_NATIVE)
        return ACTIVITY_RUNNING;

    walk_waits(walk);
    gboolean waits = state == STATE_WAITING || state == STATE_TIMED_WAITING;
    if (walk->activity_rule != NO_RULE) {
        const Rule *rule = rule_at(walk->rules, walk->activity_rule);
        if (rule->section == SECTION_QUEUE)
            return ACTIVITY_IDLE;
        /* Pipes and terminals are read like files, but no disk lets its reader merely sleep. */
        if (rule->activity == ACTIVITY_DISK && reads_stream(walk->stack) &&
            (kernel == KERNEL_ASLEEP || (kernel == KERNEL_UNKNOWN && looks_like_pipe(walk))))
            return ACTIVITY_WAITING;
        if (!waits || rule->activity != ACTIVITY_RUNNING)
            return rule->activity;
    }
    if (waits || kernel == KERNEL_ASLEEP)
        return ACTIVITY_WAITING;
    return kernel == KERNEL_DISK ? ACTIVITY_DISK : ACTIVITY_RUNNING;
}

StackInfo rules_inspect(const Rules *rules, const Stack *stack, ThreadState state,
                        KernelState kernel, const char *pool) {
    if (!stack) {
        Activity activity = kernel == KERNEL_RUNNING ? ACTIVITY_RUNNING : ACTIVITY_IDLE;
        if (state == STATE_BLOCKED || state == STATE_WAITING) /* a paste that lacks its stack */
            activity = state == STATE_BLOCKED ? ACTIVITY_BLOCKED : ACTIVITY_WAITING;
        return (StackInfo){.classification = {activity}, .app_depth = -1, .caller_depth = -1};
    }
    Walk walk = walk_frames(rules, stack, pool);
    Activity activity = find_activity(&walk, state, kernel);
    StackInfo info = {
        .classification = {activity},
        .app_depth = walk.app_depth,
        .caller_depth = walk.caller_depth,
        .in_request = walk.in_request,
        .in_task = walk.in_task,
        .is_reserved = walk.is_reserved,
        .reads_stream = reads_stream(stack) && kernel != KERNEL_DISK,
        .wants_result = walk.wants_result,
    };
    if (state == STATE_CLASS_INIT) {
        info.classification.category = "class loading";
    } else if (activity != ACTIVITY_IDLE && walk.category_rule != NO_RULE) {
        info.classification.category = rule_at(rules, walk.category_rule)->category;
        info.in_database = rule_at(rules, walk.category_rule)->section == SECTION_DATABASE;
        info.pooled_for = is_in_connection_pool(&walk) ? find_pools_client(&walk) : NULL;
    }
    return info;
}

Classification rules_classify(const Rules *rules, const Stack *stack, ThreadState state,
                              KernelState kernel, const char *pool) {
    return rules_inspect(rules, stack, state, kernel, pool).classification;
}

int rules_app_depth(const Rules *rules, const Stack *stack) {
    return stack ? walk_frames(rules, stack, NULL).app_depth : -1;
}
