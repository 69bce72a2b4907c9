#include "diagnose/threads/blame.h"

#include "diagnose/rules/name_hints.h"
#include "util/hash.h"

enum { MAX_HELPERS = 4096 };

static gboolean is_in_project(const Stack *stack, int depth, Span project) {
    const char *method = stack->frames[depth]->method;
    return span_equal(name_of_project(method), project) && !name_is_generated(method);
}

/* -1 unless the caller is in the same project, and is more than a run() or a lambda. */
static int find_caller(const Stack *stack, int depth) {
    Span project = name_of_project(stack->frames[depth]->method);
    while (++depth < (int)stack->depth && name_is_generated(stack->frames[depth]->method))
        continue;
    return depth < (int)stack->depth && is_in_project(stack, depth, project) &&
                   name_hints(stack->frames[depth]).verb != VERB_ENTRY
               ? depth
               : -1;
}

const Helper *tracker_note_helper(Tracker *tracker, const Stack *stack, const StackInfo *info) {
    int caller = info->app_depth < 0 || !info->primitive ? -1 : find_caller(stack, info->app_depth);
    if (caller < 0)
        return NULL;
    Helper seen = {hash_text(0, stack->frames[info->app_depth]->method),
                   hash_text(0, stack->frames[caller]->method), FALSE};
    Helper *helper = g_hash_table_lookup(tracker->helpers, &seen.method);
    if (helper)
        helper->is_shared |= helper->first_caller != seen.first_caller;
    else if (g_hash_table_size(tracker->helpers) < MAX_HELPERS)
        g_hash_table_add(tracker->helpers, helper = g_memdup2(&seen, sizeof seen));
    return helper;
}

/* A library may hold the lock for the code that calls it, and that it calls back. But a project
 * that appears only inside the lock is itself a library, which no rule knows. */
static int find_holding_site(const TrackedThread *thread) {
    const Stack *stack = thread->sample->stack;
    Span project = name_of_project(thread_site(thread)->method);
    gboolean is_caller = thread->holds_in_library;
    for (int depth = thread->held_depth; !is_caller && depth < (int)stack->depth; depth++)
        is_caller = is_in_project(stack, depth, project);
    if (!is_caller)
        return MAX(thread->held_depth, (int)thread->site_depth);
    for (int depth = thread->held_depth; depth > (int)thread->site_depth; depth--) {
        if (is_in_project(stack, depth, project))
            return depth;
    }
    return thread->site_depth;
}

/* The application's frame has no part in a deadlock whose locks are all taken further in. */
static gboolean locks_only_in_library(const TrackedThread *thread) {
    return thread->cycle && wait_is_for_lock(&thread->wait) && thread->info.library_depth >= 0 &&
           thread->held_depth >= 0 &&
           (thread->held_depth < thread->info.app_depth || thread->info.app_depth < 0);
}

int thread_waiting_depth(const TrackedThread *thread) {
    return locks_only_in_library(thread) ? thread->info.library_depth : (int)thread->site_depth;
}

Blame thread_blame(const TrackedThread *thread) {
    int site = thread->site_depth, depth = site;
    if (thread->held_depth >= 0 &&
        g_str_has_suffix(thread_method(thread, thread->held_depth), ".<clinit>"))
        return (Blame){thread->held_depth, site < thread->held_depth ? site : -1};
    if (locks_only_in_library(thread)) {
        int reentry = thread_reentry_depth(thread);
        return (Blame){reentry >= 0 ? reentry : thread->info.library_depth, -1};
    }
    if (thread->wait.kind == WAIT_POOLED && thread->info.pool_depth >= site) {
        site = thread->info.pool_depth;
        depth = MAX(find_caller(thread->sample->stack, site), site);
    } else if (thread->held_depth >= 0)
        depth = find_holding_site(thread);
    else if (thread->helper && thread->helper->is_shared && !thread->is_queued &&
             thread->wait.kind != WAIT_POOLED)
        depth = MAX(find_caller(thread->sample->stack, site), site);
    else if (site < thread->info.library_depth && !thread->is_queued &&
             word_is_in(name_last_word(name_of_class(thread_method(thread, site))),
                        " futures uninterruptibles util utils "))
        depth = thread->info.library_depth;
    return (Blame){
        depth, g_str_equal(thread_method(thread, depth), thread_method(thread, site)) ? -1 : site};
}

int thread_reentry_depth(const TrackedThread *thread) {
    int inner = thread->info.library_depth, held = thread->held_depth;
    if (inner < 0 || held <= inner)
        return -1;
    Span project = name_of_project(thread_method(thread, held));
    if (!is_in_project(thread->sample->stack, inner, project))
        return -1;
    for (int depth = held - 1; depth > inner; depth--) {
        const char *method = thread_method(thread, depth);
        if (!span_equal(name_of_project(method), project) && !name_is_generated(method) &&
            !name_is_jdks(method) && !name_suggests_utility(method))
            return depth;
    }
    return -1;
}

int find_borrower(const Stack *stack, int from, int to) {
    for (int depth = from + 1; depth <= to; depth++) {
        const char *method = stack->frames[depth]->method;
        if (!name_is_jdks(method) && !name_is_generated(method) &&
            !name_has_word(name_of_class(method),
                           " pool source utils template connection "
                           "transaction session interceptor proxy invocation "))
            return depth;
    }
    return -1;
}
