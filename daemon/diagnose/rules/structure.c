/* Whether a thread waits for work or in the middle of it, by the calls that led to the wait. */
#include "diagnose/rules/name_hints.h"
#include "diagnose/rules/rule_index.h"

/* What the calls from the entry inwards have said so far. */
typedef struct {
    guint calls, steps;           /* all but entries, and those that say nothing */
    guint dispatches;             /* handle(), execute() and their like */
    gboolean only_handles;        /* each of those may serve a whole connection */
    guint sends : 1, changes : 1; /* two ints are tested in one load, which stalls after a write */
    Verb input;                   /* VERB_LISTEN or VERB_WAIT while it leads to a wait for input */
    Span input_project;
    int depth; /* of the frame that last changed any of this */
    gboolean has_listener, has_housekeeper;
} Path;

static gboolean works(const Path *path) {
    return path->sends || path->changes;
}

static void note_dispatch(Path *path, gboolean may_be_connection) {
    path->only_handles = may_be_connection && (path->only_handles || path->dispatches == 0);
    path->dispatches++;
    path->input = VERB_UNKNOWN;
}

static void note_verb(Path *path, const Inspection *inspection, const char *method, Verb verb,
                      gboolean is_application) {
    const StackInfo *info = &inspection->info;
    gboolean listens = path->input == VERB_LISTEN;
    switch (verb) {
    case VERB_ENTRY:
        return;
    case VERB_LOOP:
        *path = (Path){.depth = -1,
                       .has_listener = path->has_listener,
                       .has_housekeeper = path->has_housekeeper};
        return;
    case VERB_LISTEN:
        path->input_project = name_of_project(method);
        path->input = verb;
        return;
    case VERB_WAIT:
        path->input = path->input ?: verb;
        return;
    case VERB_RESULT:
        /* A client's reader thread does nothing but read the answers to others' requests. */
        if (!listens && !path->calls && !info->in_task && info->primitive == PRIMITIVE_SOCKET_READ)
            path->input = VERB_LISTEN;
        else
            path->sends |= !listens;
        break;
    case VERB_SEND: /* a long poll sends its request too */
        path->sends |= !listens;
        break;
    case VERB_INVOKE:
        if (!listens)
            note_dispatch(path, FALSE);
        break;
    case VERB_DISPATCH:
        if (!listens || span_equal(path->input_project, name_of_project(method)))
            note_dispatch(path, TRUE);
        break;
    case VERB_CHANGE:
        path->changes |=
            !listens || is_application || span_equal(path->input_project, name_of_project(method));
        break;
    case VERB_CALLBACK:
        path->changes = TRUE;
        break;
    case VERB_UNKNOWN:
        path->steps +=
            !path->input || (path->input == VERB_WAIT && is_application && info->in_task);
        break;
    }
    path->calls += !path->input || works(path);
}

static gboolean is_called_from_outside(const char *method, const char *caller) {
    return !caller || !span_equal(name_of_project(caller), name_of_project(method));
}

/* Above a wait for another thread, a stream's words say nothing, and a bare get() asks for work if
 * it `is_only_call` between the start of the task and the wait. */
static Verb verb_at_mailbox(NameHints hints, Verb verb, gboolean is_only_call) {
    if (verb == VERB_WAIT && hints.decodes)
        return VERB_UNKNOWN;
    return hints.asks_for_next && (is_only_call || hints.is_mailbox) ? VERB_LISTEN : verb;
}

static Path read_path(const Inspection *inspection) {
    const Stack *stack = inspection->stack;
    const StackInfo *info = &inspection->info;
    Path path = {.depth = -1, .steps = stack->truncated};
    const char *caller = NULL;
    Owner callers_owner = OWNER_JDK;
    gboolean only_wraps = TRUE;
    for (int depth = info->entry_depth; depth >= MAX(info->caller_depth, inspection->call_depth);
         depth--) {
        const char *method = stack->frames[depth]->method;
        Owner owner = traits_of(inspection->rules, stack->frames[depth]).owner;
        if (owner == OWNER_JDK)
            continue;
        NameHints hints = name_hints(stack->frames[depth]);
        if (hints.is_generated || hints.is_of_runtime)
            continue;
        /* Callable.call() and Kotlin's invoke() are entries, as run() is, if other code calls them.
         */
        Verb verb = !path.calls && !path.input && hints.is_functional &&
                            is_called_from_outside(method, caller)
                        ? VERB_ENTRY
                        : hints.verb;
        /* Once it waits for input, the streams that it reads through say nothing more. */
        if (path.input && info->primitive == PRIMITIVE_SOCKET_READ && hints.is_utility)
            continue;
        if (verb == VERB_UNKNOWN && hints.is_wrapper)
            verb = VERB_ENTRY;
        if (info->primitive == PRIMITIVE_TAKE || info->primitive == PRIMITIVE_CONDITION ||
            (info->primitive == PRIMITIVE_FUTURE && !info->is_worker && depth >= info->wait_depth &&
             verb == VERB_WAIT))
            verb = verb_at_mailbox(hints, verb, depth == info->caller_depth && !path.calls);
        /* What launched a main() is no part of its work. */
        if (hints.is_main)
            verb = VERB_LOOP;
        /* A task begins at its own run(), whatever the executor's wrappers are called. */
        if (only_wraps && verb == VERB_ENTRY && hints.is_run)
            verb = VERB_LOOP;
        only_wraps &= verb == VERB_ENTRY || verb == VERB_LOOP || hints.is_wrapper;
        /* Inside a client or a primitive, the words are about its own protocol. */
        gboolean is_inside = depth == inspection->call_depth || depth < info->wait_depth ||
                             stack->frames[depth]->line == LINE_NATIVE;
        if (is_inside && verb != VERB_LISTEN)
            continue;
        gboolean worked = works(&path);
        Verb input = path.input;
        guint dispatches = path.dispatches;
        if (path.input && callers_owner == OWNER_LIBRARY && owner >= OWNER_APPLICATION)
            note_dispatch(&path, FALSE);
        note_verb(&path, inspection, method, verb, owner >= OWNER_APPLICATION);
        if (!worked && (works(&path) || path.input != input || path.dispatches > dispatches))
            path.depth = depth;
        if (!path.calls || depth == info->entry_depth) {
            path.has_listener |= hints.is_listener && !hints.is_utility;
            path.has_housekeeper |= hints.is_housekeeper;
        }
        path.has_listener |= hints.is_mailbox;
        caller = method;
        callers_owner = owner;
    }
    path.has_listener |= name_suggests_listener(span_of(inspection->pool));
    path.has_housekeeper |= name_suggests_housekeeper(span_of(inspection->pool));
    return path;
}

static gboolean receives_datagram(const Stack *stack) {
    for (guint depth = 0; depth < stack->depth; depth++) {
        if (g_str_has_prefix(stack->frames[depth]->method, "java.net.DatagramSocket.receive"))
            return TRUE;
    }
    return FALSE;
}

static gboolean must_return(const Stack *stack) {
    for (guint depth = 0; depth < stack->depth; depth++) {
        if (name_hints(stack->frames[depth]).must_return)
            return TRUE;
    }
    return FALSE;
}

static gboolean subscribes(const Inspection *inspection) {
    return name_has_word(name_of_method(inspection->stack->frames[inspection->call_depth]->method),
                         " subscribe psubscribe ");
}

/* Nothing is idle on its way through these. */
static gboolean must_finish(const Inspection *inspection) {
    const StackInfo *info = &inspection->info;
    return (info->in_database && !subscribes(inspection)) || info->pool_depth >= 0 ||
           info->primitive == PRIMITIVE_PUT || info->primitive == PRIMITIVE_FILE ||
           info->primitive == PRIMITIVE_ENTROPY || info->primitive == PRIMITIVE_SOCKET_CALL ||
           info->primitive == PRIMITIVE_CLASS || must_return(inspection->stack);
}

/* The main thread of a server starts it, by any number of calls, and then waits for its end. */
static gboolean awaits_shutdown(const Inspection *inspection, const Path *path) {
    const StackInfo *info = &inspection->info;
    const char *method =
        inspection->stack->frames[MAX(info->wait_depth, info->caller_depth)]->method;
    Verb verb = verb_of(method);
    if (!g_str_equal(inspection->pool, "main") || info->in_call)
        return FALSE;
    if (info->primitive == PRIMITIVE_SLEEP)
        return span_is(name_of_method(method), "await");
    if (info->primitive == PRIMITIVE_FUTURE)
        return verb == VERB_ENTRY && !path->calls && info->app_depth > info->wait_depth;
    if (info->primitive != PRIMITIVE_LATCH && info->primitive != PRIMITIVE_JOIN &&
        info->primitive != PRIMITIVE_CONDITION)
        return FALSE;
    return verb == VERB_LISTEN ||
           (!works(path) && (verb == VERB_ENTRY || span_is(name_of_method(method), "await") ||
                             span_is(name_of_method(method), "join")));
}

/* A plain sleep is idle only where no work can surround it. */
static gboolean sleeps_between_rounds(const Inspection *inspection, const Path *path) {
    const StackInfo *info = &inspection->info;
    if (path->input == VERB_LISTEN && info->app_depth != info->caller_depth)
        return TRUE;
    gboolean is_own_class =
        info->app_depth == info->entry_depth && info->app_depth >= 0 &&
        g_str_has_suffix(inspection->stack->frames[info->app_depth]->method, ".run") &&
        name_of_package(inspection->stack->frames[info->app_depth]->method).length;
    return !path->calls && !info->is_periodic &&
           (path->has_housekeeper || ((info->app_depth < 0 || is_own_class) && !info->in_task));
}

/* For a path on which nothing sends or changes anything. */
static gboolean is_own_loop(const Inspection *inspection, const Path *path) {
    const StackInfo *info = &inspection->info;
    guint calls = path->steps + path->dispatches;
    gboolean is_loop = !info->in_task || path->has_listener || path->has_housekeeper;
    if (info->primitive == PRIMITIVE_SLEEP)
        return sleeps_between_rounds(inspection, path);
    if (info->is_periodic)
        return info->primitive == PRIMITIVE_TAKE && calls == 0 && !info->in_call;
    if (path->input == VERB_LISTEN && !is_loop && info->primitive == PRIMITIVE_TAKE &&
        info->app_depth >= 0)
        return calls == 0;
    if (path->input == VERB_LISTEN)
        return path->steps <= (is_loop ? 3U : info->app_depth < 0) ||
               info->primitive == PRIMITIVE_SELECT;
    if (info->in_call || (inspection->only_kernel_shows_wait && info->app_depth >= 0))
        return FALSE;
    /* A library's own thread may do nothing but wait for the end of its server. */
    if (calls == 0 && info->app_depth < 0 && !info->is_worker && !info->on_event_loop &&
        (info->primitive == PRIMITIVE_LATCH || info->primitive == PRIMITIVE_FUTURE))
        return TRUE;
    switch (info->primitive) {
    case PRIMITIVE_SELECT:
        return info->app_depth < 0 || calls <= 1;
    case PRIMITIVE_TAKE:
        return calls <= (is_loop ? 2U : 0);
    case PRIMITIVE_CONDITION:
        return is_loop ? calls == 0 || (path->input && calls == 1) ||
                             (info->app_depth < 0 && calls == 1 && inspection->is_timed)
                       : calls == 0 && !path->input && inspection->is_timed;
    case PRIMITIVE_SOCKET_READ:
    case PRIMITIVE_PIPE:
        if ((path->input && info->app_depth < 0) || receives_datagram(inspection->stack))
            return path->steps <= 2;
        return is_loop && calls == 0;
    case PRIMITIVE_SEMAPHORE:
    case PRIMITIVE_LATCH:
    case PRIMITIVE_JOIN:
        return is_loop && calls == 0 && !path->input;
    case PRIMITIVE_PROCESS:
        return is_loop && calls == 0;
    default:
        return FALSE;
    }
}

static Place place_of(const Inspection *inspection, const Path *path) {
    const StackInfo *info = &inspection->info;
    gboolean is_busy = works(path) || path->calls > 0 || info->in_call;
    if (info->in_request)
        return info->may_listen ? PLACE_UNKNOWN : PLACE_MID_WORK;
    if (info->on_event_loop && info->primitive != PRIMITIVE_SELECT &&
        (is_busy || info->primitive == PRIMITIVE_FUTURE || info->app_depth >= 0) &&
        path->calls + info->in_call +
                (info->app_depth >= 0 && info->app_depth != info->entry_depth) >
            0)
        return PLACE_MID_WORK;
    if (awaits_shutdown(inspection, path))
        return PLACE_OWN_LOOP;
    if (works(path)) {
        /* A sender's or a writer's own thread waits for its next item in a method like sendAll().
         */
        gboolean may_be_loop = !info->in_task && !info->in_call && path->calls <= 2;
        if (may_be_loop && info->primitive == PRIMITIVE_TAKE)
            return path->calls == 1 ? PLACE_OWN_LOOP : PLACE_UNKNOWN;
        if (may_be_loop &&
            (info->primitive == PRIMITIVE_CONDITION || info->primitive == PRIMITIVE_SELECT))
            return PLACE_UNKNOWN;
        return info->may_listen ? PLACE_UNKNOWN : PLACE_MID_WORK;
    }
    if (!primitive_is_lock(info->primitive) && is_own_loop(inspection, path))
        return PLACE_OWN_LOOP;
    if (info->may_listen || path->input == VERB_LISTEN)
        return PLACE_UNKNOWN;
    gboolean is_handling =
        path->dispatches > 0 && (info->in_task || info->primitive == PRIMITIVE_SOCKET_READ);
    return is_handling || info->in_callback || (info->in_call && (info->in_task || path->calls > 0))
               ? PLACE_MID_WORK
               : PLACE_UNKNOWN;
}

static gboolean may_listen(const Inspection *inspection, const Path *path) {
    const StackInfo *info = &inspection->info;
    /* A server's side of a long poll. */
    if (info->in_request)
        return info->app_depth >= 0 && !info->in_call && !info->on_event_loop &&
               !primitive_is_lock(info->primitive) && info->primitive != PRIMITIVE_SOCKET_READ &&
               (name_has_word(name_of_method(inspection->stack->frames[info->app_depth]->method),
                              " poll watch subscribe listen ") ||
                name_has_word(name_of_class(inspection->stack->frames[info->app_depth]->method),
                              " poll polling sse "));
    if (path->changes || primitive_is_lock(info->primitive))
        return FALSE;
    if (path->input == VERB_LISTEN && !path->sends)
        return TRUE;
    /* handle(socket) reads a connection that may rightly be quiet. */
    if (info->primitive == PRIMITIVE_SOCKET_READ && !info->in_call && !path->sends &&
        path->only_handles && path->steps == 0)
        return TRUE;
    return path->has_listener && path->dispatches == 0;
}

void find_place(Inspection *inspection) {
    StackInfo *info = &inspection->info;
    if (must_finish(inspection)) {
        info->place = PLACE_MID_WORK;
        return;
    }
    if (info->entry_depth < 0) {
        /* The JDK's own threads, and a task that is all JDK code. */
        gboolean is_own =
            !info->is_worker && !info->in_request && !info->in_call &&
            !inspection->stack->truncated && inspection->stack->depth > 1 &&
            g_str_has_suffix(inspection->stack->frames[inspection->stack->depth - 1]->method,
                             ".run") &&
            !primitive_is_lock(info->primitive) && !primitive_is_result(info->primitive) &&
            info->primitive;
        info->place = is_own ? PLACE_OWN_LOOP : info->in_request ? PLACE_MID_WORK : PLACE_UNKNOWN;
        return;
    }
    Path path = info->in_request ? (Path){.depth = -1} : read_path(inspection);
    info->may_listen = may_listen(inspection, &path);
    info->seeks_input = path.input == VERB_LISTEN && !works(&path);
    info->steps = path.steps + path.dispatches;
    info->place_depth = path.depth;
    info->place = place_of(inspection, &path);
}
