/* What a thread waits in: by the JDK's own frames, or else by the names of the frames that park. */
#include "diagnose/rules/name_hints.h"
#include "diagnose/rules/rule_index.h"

/* Libraries build their own futures, locks and queues on park() and wait(). */
static Primitive primitive_by_name(const char *method) {
    Span class = name_of_class(method), name = name_of_method(method), rest = name;
    Span verb = name_take_word(&rest), last = name_last_word(name);
    if (name_has_word(class, " lock mutex ") &&
        (word_is_in(verb, " lock acquire ") || word_is_in(last, " lock ")))
        return name_has_word(name, " write ") || span_ends(class, "$WriteLock")
                   ? PRIMITIVE_WRITE_LOCK
               : name_has_word(name, " read ") || span_ends(class, "$ReadLock")
                   ? PRIMITIVE_READ_LOCK
                   : PRIMITIVE_LOCK;
    if (name_has_word(class, " semaphore ") && word_is_in(verb, " acquire "))
        return PRIMITIVE_SEMAPHORE;
    if (name_has_word(class, " future futures promise deferred ") ||
        (span_is(name, "get") &&
         word_is_in(name_last_word(class), " reply response result answer ")) ||
        span_is(name, "runBlocking") || span_is(name, "joinBlocking") ||
        (word_is_in(verb, " blocking block ") && word_is_in(last, " get first last await ")))
        return PRIMITIVE_FUTURE;
    if (name_has_word(class, " queue deque sequencer ") &&
        (word_is_in(verb, " put offer enqueue ") || span_ends(class, "Sequencer")))
        return PRIMITIVE_PUT;
    if (word_is_in(name_last_word(class), " queue deque mailbox inbox ") &&
        word_is_in(verb, " take poll dequeue get pop remove next "))
        return PRIMITIVE_TAKE;
    return PRIMITIVE_NONE;
}

static void refine_by_names(Inspection *inspection) {
    StackInfo *info = &inspection->info;
    const Stack *stack = inspection->stack;
    for (guint depth = info->caller_depth; depth < stack->depth; depth++) {
        Primitive primitive = primitive_by_name(stack->frames[depth]->method);
        if (primitive) {
            info->primitive = primitive;
            info->wait_depth = MIN(depth + 1, stack->depth - 1);
        } else if (!name_hints(stack->frames[depth]).is_utility ||
                   (int)depth > info->caller_depth + 3) {
            return;
        }
    }
}

/* A library's own native methods are named after the system calls that they make. */
static Primitive primitive_of_call(const char *method) {
    Span name = name_of_method(method);
    if (name_has_word(name, " epoll kevent select accept ") ||
        word_is_in(name_last_word(name), " poll "))
        return PRIMITIVE_SELECT;
    if (name_has_word(name, " recv recvfrom ") ||
        (name_has_word(name, " read ") && name_has_word(name_of_class(method), " socket ")))
        return PRIMITIVE_SOCKET_READ;
    return name_has_word(name, " wait waitpid await sleep park loop ") ? PRIMITIVE_CONDITION
                                                                       : PRIMITIVE_NONE;
}

static Primitive primitive_of_native(const Stack *stack) {
    guint depth = 0;
    /* JNA makes every call through the same few frames. */
    while (depth + 1 < stack->depth &&
           g_str_has_prefix(stack->frames[depth]->method, "com.sun.jna."))
        depth++;
    return primitive_of_call(stack->frames[depth]->method);
}

void find_primitive(Inspection *inspection) {
    StackInfo *info = &inspection->info;
    const Stack *stack = inspection->stack;
    guint end = info->caller_depth < 0 ? stack->depth : (guint)info->caller_depth;
    /* The outermost counts: a queue's take() waits in a condition's await(), which parks. */
    for (guint depth = 0; depth < end; depth++) {
        Primitive found = name_hints(stack->frames[depth]).jdk_wait;
        /* These go on to other JDK code, such as a stream's, before they wait or work. */
        if (found && (info->primitive || depth < 4 || found == PRIMITIVE_ENTROPY) &&
            (found != PRIMITIVE_FUTURE || info->primitive == PRIMITIVE_CONDITION ||
             info->primitive == found || depth == 0)) {
            info->primitive = found;
            info->wait_depth = MIN(depth + 1, stack->depth - 1);
        }
    }
    if (!info->primitive && stack->frames[0]->line == LINE_NATIVE)
        info->primitive = primitive_of_native(stack);
    if (info->caller_depth >= 0 &&
        (info->primitive == PRIMITIVE_CONDITION ||
         (info->primitive == PRIMITIVE_TAKE &&
          primitive_by_name(stack->frames[end]->method) == PRIMITIVE_FUTURE)))
        refine_by_names(inspection);
}

/* The pools that no rule knows: a borrow that waits for a queue, a condition or a semaphore. */
void find_pool_wait(Inspection *inspection) {
    enum { POOL_FRAMES = 8 };
    StackInfo *info = &inspection->info;
    Primitive primitive = info->primitive;
    if (info->pool_depth >= 0 || info->caller_depth < 0 ||
        (primitive != PRIMITIVE_TAKE && primitive != PRIMITIVE_CONDITION &&
         primitive != PRIMITIVE_SEMAPHORE))
        return;
    guint end = MIN(inspection->task_depth, (guint)info->caller_depth + POOL_FRAMES);
    for (guint depth = info->caller_depth; depth < end && info->pool_depth < 0; depth++) {
        if (name_hints(inspection->stack->frames[depth]).asks_pool)
            info->pool_depth = depth;
    }
    for (guint depth = info->caller_depth; info->pool_depth >= 0 && depth < end; depth++)
        info->pools_connections |= name_has_word(span_of(inspection->stack->frames[depth]->method),
                                                 " connection conn jdbc dbcp ");
}
