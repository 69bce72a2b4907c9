/* The probable holder of a lock or a permit, and the probable initialiser of a class. */
#include "diagnose/rules/verbs.h"
#include "diagnose/threads/wait_graph.h"

enum { MAX_LOCKING_FRAMES = 4, MAX_WAITING_STACKS = 6, MAX_CLASS_MATCHES = 4 };
enum {
    IN_SAME_METHOD = 2000,
    IN_SAME_CLASS = 1000,
    IN_SAME_APP_CLASS = 600,
    FAR_LINES = 200,
    NESTED = 450,
    DOUBT = 250
};

typedef struct {
    int score, depth;
} Match;

static gboolean only_locks(const char *method) {
    Span name = name_of_method(method), rest = name;
    if (name_is_generated(method))
        return TRUE;
    while (word_is_in(name_take_word(&rest), " lock acquire read write shared exclusive try do get "
                                             "obtain take internal interruptibly uninterruptibly "
                                             "with permit timeout "))
        if (!rest.length)
            return name_has_word(name, " lock acquire ");
    return FALSE;
}

static gboolean is_at_own_wait(const TrackedThread *thread, int depth) {
    Primitive primitive = thread->info.primitive;
    return depth == thread->info.wait_depth &&
           (primitive == PRIMITIVE_CONDITION || thread->is_queued);
}

/* A thread further on in the method that takes the lock has passed it. */
static Match match_method(const TrackedThread *thread, const Frame *locking) {
    const Stack *stack = thread->sample->stack;
    for (int depth = 0; depth < (int)stack->depth; depth++) {
        const Frame *frame = stack->frames[depth];
        if (!g_str_equal(frame->method, locking->method) ||
            (frame->line > 0 && frame->line < locking->line))
            continue;
        /* A wait on a condition gives the lock up. */
        if (!is_at_own_wait(thread, depth) || (thread->is_queued && frame->line > locking->line))
            return (Match){IN_SAME_METHOD, depth};
    }
    return (Match){0, -1};
}

/* The methods that share a lock are in one class, and mostly near each other. */
static Match match_class(const TrackedThread *thread, const Frame *locking, int score) {
    const Stack *stack = thread->sample->stack;
    Span class = name_of_outer_class(locking->method);
    Match best = {0, -1};
    for (int depth = 0; depth < (int)stack->depth; depth++) {
        const Frame *frame = stack->frames[depth];
        if (strncmp(frame->method, class.at, class.length) != 0 ||
            name_is_generated(frame->method) || g_str_equal(frame->method, locking->method) ||
            !span_equal(name_of_outer_class(frame->method), class) ||
            (is_at_own_wait(thread, depth) && !thread->is_queued) ||
            (depth > (int)thread->site_depth && verb_of(frame->method) == VERB_ENTRY))
            continue;
        int nearness = score - MIN(ABS(frame->line - locking->line), FAR_LINES);
        if (!span_equal(name_of_full_class(frame->method), name_of_full_class(locking->method)))
            nearness = MAX(nearness - NESTED, 1);
        if (nearness > best.score)
            best = (Match){nearness, depth};
    }
    return best;
}

static Match better(Match a, Match b) {
    return b.score > a.score ? b : a;
}

static Match match_waiter(const TrackedThread *thread, const TrackedThread *waiter) {
    const Stack *stack = waiter->sample->stack;
    int first = MAX(waiter->info.wait_depth, 0);
    Match best = {0, -1};
    /* The lock may be taken for the caller, by a method that does nothing else. */
    for (int depth = first; depth < MIN((int)stack->depth, first + MAX_LOCKING_FRAMES); depth++) {
        best = better(best, match_method(thread, stack->frames[depth]));
        if (waiter->info.caller_depth >= 0 && depth >= waiter->info.caller_depth)
            best = better(best, match_class(thread, stack->frames[depth], IN_SAME_CLASS));
        if (!only_locks(stack->frames[depth]->method))
            break;
    }
    if (waiter->info.app_depth >= 0 && waiter->wait.kind != WAIT_LOCK &&
        waiter->wait.kind != WAIT_PERMIT)
        best = better(
            best, match_class(thread, stack->frames[waiter->info.app_depth], IN_SAME_APP_CLASS));
    return best;
}

int find_holding_frame(const TrackedThread *holder, const TrackedThread *waiter) {
    return match_waiter(holder, waiter).depth;
}

gboolean is_past_borrow(const TrackedThread *thread, const TrackedThread *waiter) {
    const Stack *stack = waiter->sample->stack;
    int depth = waiter->info.pool_depth;
    Span pool = name_of_outer_class(stack->frames[depth]->method);
    while (depth + 1 < (int)stack->depth &&
           span_equal(name_of_outer_class(stack->frames[depth]->method), pool))
        depth++;
    return match_method(thread, stack->frames[depth]).score > 0;
}

gboolean has_borrowed_before(const TrackedThread *waiter) {
    enum { BORROWING_FRAMES = 16, OVERLOADS = 4 };
    const Stack *stack = waiter->sample->stack;
    guint first = waiter->info.pool_depth + 1;
    guint last = MIN(first + BORROWING_FRAMES, MAX(waiter->site_depth, first));
    for (guint inner = first; inner <= last && inner < stack->depth; inner++) {
        const Frame *borrowing = stack->frames[inner];
        /* Interceptors call each other under one name, but at one line too. */
        for (guint outer = MAX(inner + OVERLOADS, waiter->site_depth); outer < stack->depth;
             outer++) {
            if (borrowing->line > 0 && stack->frames[outer]->line > borrowing->line &&
                stack->frames[outer]->line < borrowing->line + FAR_LINES / 8 &&
                g_str_equal(stack->frames[outer]->method, borrowing->method))
                return TRUE;
        }
    }
    return FALSE;
}

/* The JVM itself reports a cycle of plain locks, so a mere class in common must not make one. */
static gboolean may_hold_by_class(const TrackedThread *thread) {
    if (thread_is_idle(thread))
        return thread->info.primitive == PRIMITIVE_SOCKET_READ && thread->info.app_depth >= 0;
    return !thread->is_queued || (thread->owner && !thread->wait.is_probable);
}

static Match match_waiters(const TrackedThread *thread, const GPtrArray *waiting_stacks) {
    Match best = {0, -1};
    for (guint i = 0; i < MIN(waiting_stacks->len, MAX_WAITING_STACKS); i++)
        best = better(best, match_waiter(thread, first_of(waiting_stacks->pdata[i])));
    if (best.score == 0 || (best.score < IN_SAME_METHOD && !may_hold_by_class(thread)))
        return (Match){0, -1};
    int doubts = thread_is_idle(thread) + thread->is_awaited +
                 (thread->wait.kind == WAIT_POOLED || thread->wait.kind == WAIT_RESULT);
    best.score = MAX(best.score - doubts * DOUBT / 3 + (int)MIN(thread->still.dumps, 20), 1);
    return best;
}

/* Readers and writers of one lock, as groups with one stack. */
static GPtrArray *stacks_waiting_like(const Inference *inference) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    FOR_EACH_THREAD (thread, inference->tracker->busy) {
        if (thread->wait.key == first_of(inference->waiters)->wait.key)
            g_ptr_array_add(all, thread);
    }
    return group_split(all, by_stack);
}

static Target find_queued_writer(const GPtrArray *waiting_stacks) {
    for (guint i = 0; i < waiting_stacks->len; i++) {
        if (first_of(waiting_stacks->pdata[i])->wait.kind == WAIT_WRITE_LOCK)
            return (Target){first_of(waiting_stacks->pdata[i]), -1, FALSE};
    }
    return NOBODY;
}

/* A writer that came through a method which takes the read lock can never get the write lock. The
 * method's name says that it does, or else readers wait in it, though it may have let go again. */
static int find_own_read_lock(const TrackedThread *writer, const GPtrArray *readers) {
    const Stack *stack = writer->sample->stack;
    for (int depth = writer->info.wait_depth + 1; !readers && depth < (int)stack->depth; depth++) {
        Span name = name_of_method(stack->frames[depth]->method);
        if (name_has_word(name, " read ") && name_has_word(name, " lock locked action "))
            return depth;
    }
    for (guint i = 0; readers && i < readers->len; i++) {
        const TrackedThread *reader = first_of(readers->pdata[i]);
        Match match =
            match_method(writer, reader->sample->stack->frames[MAX(reader->info.wait_depth, 0)]);
        if (reader->wait.kind == WAIT_READ_LOCK && match.depth > writer->info.wait_depth)
            return match.depth;
    }
    return -1;
}

static Target find_upgrader(const GPtrArray *waiting_stacks, gboolean by_name) {
    for (guint i = 0; i < MIN(waiting_stacks->len, MAX_WAITING_STACKS); i++) {
        TrackedThread *writer = first_of(waiting_stacks->pdata[i]);
        int depth = writer->wait.kind == WAIT_WRITE_LOCK
                        ? find_own_read_lock(writer, by_name ? NULL : waiting_stacks)
                        : -1;
        if (depth >= 0)
            return (Target){writer, depth, FALSE};
    }
    return NOBODY;
}

/* Whether a thread that waits for no other is at work in the writer's package. */
static gboolean has_slow_neighbour(const Inference *inference, const TrackedThread *writer) {
    for (guint i = 0; i < inference->stacks->len; i++) {
        const TrackedThread *thread = first_of(inference->stacks->pdata[i]);
        Activity activity = thread_activity(thread);
        if ((activity == ACTIVITY_NETWORK || activity == ACTIVITY_DISK ||
             (activity == ACTIVITY_SLEEPING && thread->info.steps > 0)) &&
            span_equal(name_of_package(thread_site(thread)->method),
                       name_of_package(thread_site(writer)->method)))
            return TRUE;
    }
    return FALSE;
}

/* With no other thread in the class, only the writer's own callers there can hold the read lock. */
static Target find_own_caller(TrackedThread *writer) {
    const Stack *stack = writer->sample->stack;
    int locking = MAX(writer->info.wait_depth, 0);
    while (locking + 1 < (int)stack->depth && only_locks(stack->frames[locking]->method))
        locking++;
    Span class = name_of_full_class(stack->frames[locking]->method);
    for (int depth = locking + 1; depth <= writer->info.entry_depth; depth++) {
        const char *method = stack->frames[depth]->method;
        if (!name_is_generated(method) && verb_of(method) != VERB_ENTRY &&
            span_equal(name_of_full_class(method), class))
            return (Target){writer, depth, FALSE};
    }
    return NOBODY;
}

Target find_holder(const Inference *inference) {
    TrackedThread *waiter = first_of(inference->waiters);
    WaitKind kind = waiter->wait.kind;
    g_autoptr(GPtrArray) waiting_stacks = stacks_waiting_like(inference);
    Target target = kind == WAIT_READ_LOCK    ? find_queued_writer(waiting_stacks)
                    : kind == WAIT_WRITE_LOCK ? find_upgrader(waiting_stacks, TRUE)
                                              : NOBODY;
    if (target.thread)
        return target;

    int best_score = 0;
    guint in_method = 0, in_class = 0;
    for (guint i = 0; i < inference->stacks->len; i++) {
        const GPtrArray *group = inference->stacks->pdata[i];
        TrackedThread *thread = first_of(group);
        Match match = thread->wait.key == waiter->wait.key ? (Match){0}
                                                           : match_waiters(thread, waiting_stacks);
        if (match.score > IN_SAME_CLASS + DOUBT)
            in_method += thread_is_idle(thread) && in_method ? 0 : group->len;
        else if (match.score > 0)
            in_class += group->len;
        if (match.score > best_score) {
            best_score = match.score;
            target = (Target){thread, match.depth, FALSE};
        }
    }
    /* Many may hold a read lock or a permit. Several that seem to hold one lock have other locks.
     */
    gboolean is_exclusive = kind == WAIT_LOCK || kind == WAIT_READ_LOCK;
    if (is_exclusive && (in_method > 1 || (in_method == 0 && in_class > MAX_CLASS_MATCHES)))
        return NOBODY;
    if (kind == WAIT_PERMIT && in_method == 0)
        return NOBODY;
    gboolean is_far = best_score <= IN_SAME_CLASS - NESTED + DOUBT / 10;
    if (kind != WAIT_WRITE_LOCK || !is_far)
        return target;
    Target own = find_upgrader(waiting_stacks, FALSE);
    if (!own.thread && thread_waits_for_ever(waiter) && !has_slow_neighbour(inference, waiter))
        own = find_own_caller(waiter);
    return own.thread ? own : target;
}

Target find_initialiser(const Inference *inference) {
    const TrackedThread *waiter = first_of(inference->waiters);
    gboolean is_named = *waiter->wait.lock->class_name != '\0';
    gboolean initialises = thread_find_frame(waiter, "*.<clinit>") >= 0;
    Span own_class = name_of_full_class(thread_method(waiter, 0));
    Target target = NOBODY;
    int best = 0;
    guint equals = 0;
    for (guint i = 0; i < inference->stacks->len; i++) {
        TrackedThread *thread = first_of(inference->stacks->pdata[i]);
        if (thread->sample->stack->hash == waiter->sample->stack->hash)
            continue;
        /* Before JDK 17 a dump does not name the class, so any that is being initialised may be it.
         */
        int depth = is_named ? -1 : thread_find_frame(thread, "*.<clinit>"), score = 0;
        if (depth >= 0)
            score = 2 +
                    2 * span_equal(name_of_full_class(thread_method(thread, depth)), own_class) +
                    (thread->wait.kind == WAIT_CLASS);
        /* A thread that begins a subclass has no frame of it while it waits for the superclass. */
        else if (initialises && thread->wait.kind == WAIT_CLASS &&
                 (!thread->owner || thread->owner == waiter))
            score = 1;
        equals = score > best ? 1 : equals + (score == best);
        if (score > best) {
            best = score;
            target = (Target){thread, depth, FALSE};
        }
    }
    return equals == 1 || best != 2 ? target : NOBODY;
}
