/* The thread that would probably end a wait for a result, for room in a queue or for a thread. */
#include "diagnose/rules/patterns.h"
#include "diagnose/rules/verbs.h"
#include "diagnose/threads/wait_graph.h"

enum { MAX_LINKS = 16 };

gboolean thread_awaits_hook(const TrackedThread *thread) {
    return thread->wait.kind == WAIT_THREAD_END &&
           thread_find_frame(thread, "java.lang.ApplicationShutdownHooks.runHooks") >= 0;
}

static gboolean waits_behind(const TrackedThread *thread, const TrackedThread *other) {
    for (int links = 0; links < MAX_LINKS && (thread = thread->owner); links++) {
        if (thread == other)
            return TRUE;
    }
    return FALSE;
}

static gboolean has_frame(const TrackedThread *thread, const char *pattern) {
    return thread_find_frame(thread, pattern) >= 0;
}

static gboolean share_project(const TrackedThread *a, const TrackedThread *b) {
    return span_equal(name_of_project(thread_site(a)->method),
                      name_of_project(thread_site(b)->method));
}

/* Whether its task is a lambda or an anonymous class of the method in which the waiter waits. */
static gboolean runs_code_of(const TrackedThread *thread, const TrackedThread *waiter) {
    const char *site = thread_site(waiter)->method;
    Span class = span_between(site, name_of_method(site).at - (name_of_method(site).at > site)),
         name = name_of_method(site);
    if (thread->info.entry_depth < 0 || waiter->info.caller_depth < 0)
        return FALSE;
    if (span_is(name, "<clinit>"))
        name = span_of("static");
    for (int depth = thread->info.entry_depth; depth >= MAX(thread->info.entry_depth - 3, 0);
         depth--) {
        Span rest = span_of(thread_method(thread, depth));
        if (rest.length <= class.length || memcmp(rest.at, class.at, class.length) != 0)
            continue;
        span_advance(&rest, class.length);
        if (span_skip(&rest, ".lambda$") ? span_equal(span_before(rest, "$"), name)
                                         : span_skip(&rest, "$") && span_starts_with_digit(rest) &&
                                               thread->executor != waiter->executor)
            return TRUE;
    }
    return FALSE;
}

/* Whether it runs the sort of task that completes the waiter's sort of future. */
static gboolean runs_matching_task(const TrackedThread *thread, const TrackedThread *waiter) {
    static const char *const PAIRS[][2] = {
        {"java.*.FutureTask.get", "java.*.FutureTask.run"},
        {"java.*.CompletableFuture.*Get", "java.*.CompletableFuture$Async*"},
        {"java.*.CompletableFuture.join", "java.*.CompletableFuture$Async*"},
        {"java.*.CompletableFuture.get", "java.*.CompletableFuture$Async*"},
        {"java.*.ForkJoinTask.*", "java.*.ForkJoinTask.doExec"},
        {"*.runBlocking", "*.resumeWith"},
        {"scala.concurrent.Await*", "scala.concurrent.*.run"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(PAIRS); i++) {
        int depth = thread_find_frame(waiter, PAIRS[i][0]);
        if (depth >= 0 && depth <= (int)waiter->site_depth && has_frame(thread, PAIRS[i][1]))
            return TRUE;
    }
    return FALSE;
}

/* Whether a thread that is not held up by the waiters works in their code, and so may end their
 * wait. */
static gboolean has_other_provider(const Inference *inference) {
    const TrackedThread *waiter = first_of(inference->waiters);
    for (guint i = 0; i < inference->stacks->len; i++) {
        const TrackedThread *thread = first_of(inference->stacks->pdata[i]);
        if (!thread_is_idle(thread) && thread->wait.kind != WAIT_RESULT &&
            thread->wait.kind != WAIT_THREAD_END && !waits_behind(thread, waiter) &&
            !thread->info.in_request && share_project(thread, waiter) &&
            (thread->info.in_task || thread->info.primitive != PRIMITIVE_SLEEP) &&
            (!has_frame(waiter, "java.*.FutureTask.get") ||
             has_frame(thread, "java.*.FutureTask.run")))
            return TRUE;
    }
    return FALSE;
}

/* How likely a thread that waits behind the waiter is to be what the waiter waits for. Most are
 * only its fellow callers. */
static int rate_blocked_provider(const Inference *inference, const TrackedThread *thread) {
    const TrackedThread *waiter = first_of(inference->waiters);
    if (thread_awaits_hook(thread))
        return thread->info.entry_depth >= 0 && !has_other_provider(inference);
    if (runs_code_of(thread, waiter))
        return 4;
    if (thread->executor == waiter->executor && !has_frame(waiter, "*.<clinit>"))
        return 0;
    if (thread->wait.kind == WAIT_CLASS && !thread->info.in_request &&
        (thread->info.is_worker || strstr(thread_method(thread, 0), "$$Lambda")))
        return 3;
    if (thread->info.on_event_loop || thread->info.in_callback)
        return thread_waits_for_ever(waiter) || waiter->info.primitive == PRIMITIVE_FUTURE ? 3 : 0;
    if (thread->info.in_request || !thread_waits_for_ever(waiter))
        return 0;
    if (waiter->wait.kind == WAIT_THREAD_END && !thread->info.is_worker &&
        !thread_is_main(thread) &&
        span_equal(name_of_outer_class(thread_method(thread, thread->info.entry_depth)),
                   name_of_outer_class(thread_site(waiter)->method)))
        return 3;
    /* A client's own thread, which has called back into the application. */
    if (waiter->info.library_depth != waiter->info.app_depth && waiter->info.library_depth >= 0 &&
        span_equal(name_of_project(thread_method(thread, thread->info.entry_depth)),
                   name_of_project(thread_method(waiter, waiter->info.library_depth))) &&
        thread->entry != waiter->entry)
        return 2;
    if (waiter->info.in_call || has_other_provider(inference))
        return 0;
    return runs_matching_task(thread, waiter) || (waiter->wait.kind == WAIT_THREAD_END) ||
           (thread->executor->members == 1 && inference->tracker->busy->len == 2);
}

static Target find_blocked_provider(const Inference *inference) {
    Target target = NOBODY;
    int best = 0;
    FOR_EACH_THREAD (thread, inference->tracker->busy) {
        gboolean is_new = !target.thread || thread->shape_hash != target.thread->shape_hash;
        int rating = is_new && thread->owner && waits_behind(thread, first_of(inference->waiters))
                         ? rate_blocked_provider(inference, thread)
                         : 0;
        if (rating > best) {
            best = rating;
            target.thread = thread;
        }
    }
    return target;
}

/* Of the callers of a cache, one loads the entry and the rest wait for it, in the same call. */
static Target find_loader(const Inference *inference) {
    const TrackedThread *waiter = first_of(inference->waiters);
    const Frame *site = thread_site(waiter);
    Target target = NOBODY;
    if (inference->waiters->len < 2 || waiter->info.in_call || waiter->site_depth == 0)
        return target;
    for (guint i = 0; i < inference->stacks->len; i++) {
        const GPtrArray *group = inference->stacks->pdata[i];
        TrackedThread *thread = first_of(group);
        int depth = thread_is_idle(thread) ? -1 : thread_find_frame(thread, site->method);
        /* The loader has gone on, from that call, into code of the application's. */
        if (depth <= (int)thread->site_depth ||
            thread->sample->stack->hash == waiter->sample->stack->hash ||
            (thread->sample->stack->frames[depth]->hash != site->hash &&
             !g_str_has_suffix(thread_method(thread, depth - 1), "FutureTask.run")))
            continue;
        if (target.thread || group->len > 1)
            return NOBODY;
        target = (Target){thread, depth, TRUE};
    }
    return target;
}

static Target find_task(const Inference *inference) {
    const TrackedThread *waiter = first_of(inference->waiters);
    for (guint i = 0; i < inference->stacks->len; i++) {
        TrackedThread *thread = first_of(inference->stacks->pdata[i]);
        if (!thread_is_idle(thread) && thread->sample->stack->hash != waiter->sample->stack->hash &&
            runs_code_of(thread, waiter))
            return (Target){thread, -1, FALSE};
    }
    return NOBODY;
}

/* Every worker of its pool waits for a future of the sort that the pool's own tasks complete. */
static gboolean may_wait_for_own_pool(const TrackedThread *waiter) {
    const Pool *executor = waiter->executor;
    /* Only a thread can complete a FutureTask, and an idle pool has none queued. */
    gboolean is_own_sort = waiter->info.in_callback || runs_matching_task(waiter, waiter) ||
                           has_frame(waiter, "java.*.FutureTask.get");
    return waiter->info.in_task && !waiter->info.in_call && !waiter->info.in_request &&
           executor->free_workers == 0 && executor->result_waiters == executor->busy_workers &&
           is_own_sort && (executor->busy_workers > 1 || thread_waits_for_ever(waiter));
}

/* A client with a thread of its own completes its futures from there. */
static gboolean has_async_client(const Inference *inference) {
    FOR_EACH_THREAD (thread, inference->tracker->threads) {
        if (g_str_has_suffix(thread->name, "-SelectorManager"))
            return TRUE;
    }
    return FALSE;
}

static gboolean waits_for_own_pool(const Inference *inference) {
    const TrackedThread *waiter = first_of(inference->waiters);
    const Pool *executor = waiter->executor;
    if (waiter->info.primitive != PRIMITIVE_FUTURE || waiter->info.in_request ||
        waiter->sample->is_virtual)
        return FALSE;
    if (waiter->info.in_callback && executor->members == 1)
        return thread_waits_for_ever(waiter) && !waiter->info.on_event_loop &&
               !thread_is_main(waiter);
    /* Anything may complete a CompletableFuture, and one dump cannot show that nothing does. */
    if (has_frame(waiter, "java.*.CompletableFuture.waitingGet") && !waiter->info.in_callback &&
        (waiter->still.dumps < 2 || has_async_client(inference)))
        return FALSE;
    return may_wait_for_own_pool(waiter) && !has_other_provider(inference);
}

/* One of the pool's workers stands for it, and requests that wait for such futures wait for it. */
static Target find_stuck_pool(const Inference *inference) {
    TrackedThread *waiter = first_of(inference->waiters);
    gboolean is_own = waits_for_own_pool(inference);
    for (guint i = 0; i < inference->stacks->len; i++) {
        TrackedThread *thread = first_of(inference->stacks->pdata[i]);
        if (thread->owner != thread || thread->wait.kind != WAIT_RESULT)
            continue;
        if (is_own ? thread->executor == waiter->executor
                   : waiter->info.in_request && share_project(thread, waiter) &&
                         runs_matching_task(thread, waiter))
            return (Target){thread, -1, FALSE};
    }
    return is_own ? (Target){waiter, -1, FALSE} : NOBODY;
}

/* The future's task is probably queued or running in the only full pool that runs its sort. */
static Target find_full_pool(const Inference *inference) {
    const TrackedThread *waiter = first_of(inference->waiters);
    Target target = NOBODY;
    if (waiter->info.primitive != PRIMITIVE_FUTURE || waiter->info.in_call ||
        (waiter->executor->busy_workers > 1 && may_wait_for_own_pool(waiter)))
        return target;
    for (guint i = 0; i < inference->stacks->len; i++) {
        TrackedThread *thread = first_of(inference->stacks->pdata[i]);
        if (thread_is_idle(thread) || !thread->info.in_task || thread->info.in_request ||
            thread->info.is_periodic || thread->executor == waiter->executor ||
            thread->executor->free_workers > 0 || thread->wait.kind == WAIT_RESULT ||
            waits_behind(thread, waiter) || !share_project(thread, waiter) ||
            !runs_matching_task(thread, waiter))
            continue;
        if (target.thread && target.thread->executor != thread->executor)
            return NOBODY;
        target.thread = target.thread ?: thread;
    }
    return target;
}

/* If the thread has asked a toolkit's thread to run something, gives a frame of that thread. */
static const char *frame_of_awaited_ui(const TrackedThread *thread) {
    static const char *const CALLS[][2] = {
        {"java.awt.EventQueue.invokeAndWait", "java.awt.EventDispatchThread.run"},
        {"com.intellij.*.invokeAndWait", "java.awt.EventDispatchThread.run"},
        {"org.eclipse.swt.widgets.Display.syncExec",
         "org.eclipse.swt.widgets.Display.readAndDispatch"},
        {"com.sun.javafx.application.PlatformImpl.runAndWait", "com.sun.glass.ui.*runLoop"},
    };
    enum { TOOLKIT_FRAMES = 8 }; /* between that call and the JDK's wait */
    const Stack *stack = thread->sample->stack;
    guint end = thread->info.caller_depth < 0 ? G_MAXUINT
                                              : (guint)thread->info.caller_depth + TOOLKIT_FRAMES;
    for (guint depth = 0; stack && depth < MIN(end, stack->depth); depth++) {
        for (size_t i = 0; i < G_N_ELEMENTS(CALLS); i++) {
            if (pattern_matches(CALLS[i][0], stack->frames[depth]->method))
                return CALLS[i][1];
        }
    }
    return NULL;
}

gboolean thread_awaits_ui(const TrackedThread *thread) {
    return (thread->wait.kind == WAIT_RESULT || thread->wait.kind == WAIT_PERMIT) &&
           frame_of_awaited_ui(thread);
}

static Target find_ui_thread(const Inference *inference) {
    const TrackedThread *waiter = first_of(inference->waiters);
    const char *frame = frame_of_awaited_ui(waiter);
    FOR_EACH_THREAD (thread, inference->tracker->busy) {
        if (thread != waiter && has_frame(thread, frame))
            return (Target){thread, -1, TRUE};
    }
    return NOBODY;
}

/* A client's only thread has called the application back, and that waits for the same client. */
static gboolean waits_for_own_client(const Inference *inference) {
    const TrackedThread *waiter = first_of(inference->waiters);
    const StackInfo *info = &waiter->info;
    if ((info->primitive != PRIMITIVE_FUTURE && info->primitive != PRIMITIVE_LATCH) ||
        info->is_worker || info->in_request || info->on_event_loop ||
        !thread_waits_for_ever(waiter) || info->library_depth < 0 ||
        info->app_depth <= info->library_depth || info->app_depth >= info->entry_depth)
        return FALSE;
    Span package = name_of_package(thread_method(waiter, info->entry_depth));
    if (!span_equal(package, name_of_package(thread_method(waiter, info->library_depth))))
        return FALSE;
    FOR_EACH_THREAD (thread, inference->tracker->threads) {
        if (thread != waiter && thread->sample->stack &&
            span_equal(package, name_of_package(thread_method(thread, thread->info.entry_depth))))
            return FALSE;
    }
    return TRUE;
}

Target find_provider(const Inference *inference) {
    if (thread_awaits_ui(first_of(inference->waiters)))
        return find_ui_thread(inference);
    const TrackedThread *waiter = first_of(inference->waiters);
    Target target = waiter->is_awaited ? find_blocked_provider(inference) : NOBODY;
    if (!target.thread)
        target = find_loader(inference);
    if (!target.thread && primitive_is_result(waiter->info.primitive))
        target = find_task(inference);
    if (!target.thread && waits_for_own_client(inference))
        target = (Target){first_of(inference->waiters), -1, FALSE};
    if (!target.thread)
        target = find_stuck_pool(inference);
    return target.thread ? target : find_full_pool(inference);
}

static int rate_joined(const TrackedThread *thread, const TrackedThread *waiter, gboolean is_exit) {
    const Lock *joined = waiter->wait.lock;
    const Stack *stack = thread->sample->stack;
    Span outermost = span_of(stack->frames[stack->depth - 1]->method);
    int rating = 0;
    /* join() waits on the Thread object, and a subclass's run() is the outermost frame. */
    if (joined && !g_str_equal(joined->class_name, "java.lang.Thread") &&
        span_skip(&outermost, joined->class_name) && span_is(outermost, ".run"))
        rating += 8;
    if (!is_exit)
        return rating;
    if (name_has_word(span_of(thread->name), " hook shutdown ") ||
        name_has_word(span_of(thread_method(thread, thread->info.entry_depth)), " hook shutdown "))
        rating += 4;
    /* Hooks start last. Older threads that run into the exit's locks are no hooks. */
    if (thread->info.is_worker || thread->info.in_request || thread_is_main(thread))
        return rating;
    return rating + 2 * waits_behind(thread, waiter) +
           (!thread_is_idle(thread) || thread->info.primitive == PRIMITIVE_JOIN ||
            thread->info.primitive == PRIMITIVE_LATCH);
}

Target find_joined_thread(const Inference *inference) {
    const TrackedThread *waiter = first_of(inference->waiters);
    gboolean is_exit = thread_awaits_hook(waiter);
    Target target = NOBODY;
    int best = 0;
    for (guint i = 0; i < inference->stacks->len; i++) {
        TrackedThread *thread = first_of(inference->stacks->pdata[i]);
        int rating = thread == waiter || (!is_exit && thread_is_idle(thread))
                         ? 0
                         : rate_joined(thread, waiter, is_exit);
        if (rating > best || (rating && rating == best && thread->id > target.thread->id)) {
            best = rating;
            target.thread = thread;
        }
    }
    return target.thread || !waiter->is_awaited ? target : find_blocked_provider(inference);
}

Target find_consumer(const Inference *inference) {
    TrackedThread *waiter = first_of(inference->waiters);
    const char *putting =
        thread_method(waiter, MAX(waiter->info.wait_depth, waiter->info.library_depth));
    Target target = NOBODY;
    int best = 0;
    for (guint i = 0; i < inference->stacks->len; i++) {
        TrackedThread *thread = first_of(inference->stacks->pdata[i]);
        if (thread_is_idle(thread) || thread->info.entry_depth < 0 || thread->info.in_request)
            continue;
        const char *entry = thread_method(thread, thread->info.entry_depth);
        gboolean is_named_so =
            name_has_word(name_of_class(entry),
                          " worker consumer dispatcher writer sender processor ") ||
            name_has_word(span_of(thread->name), " consumer dispatcher writer sender appender ");
        gboolean is_near = span_equal(name_of_outer_class(entry), name_of_outer_class(putting));
        is_near &= !thread_is_main(thread);
        gboolean takes = thread->history.rests_on_queue && !thread->info.is_worker;
        /* A consumer that puts into its own queue waits for itself. */
        if (thread->wait.key == waiter->wait.key &&
            !(is_near && (takes || (is_named_so && thread->executor->members == 1 &&
                                    !g_str_equal(entry, putting)))))
            continue;
        int rating = 2 * is_near + is_named_so + 2 * takes;
        if (rating > best &&
            rating + span_equal(name_of_package(entry), name_of_package(putting)) >=
                2 + (is_near && !takes)) {
            best = rating;
            target.thread = thread;
        }
    }
    return target.thread || !waiter->is_awaited ? target : find_blocked_provider(inference);
}
