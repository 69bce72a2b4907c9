#include "diagnose/threads/wait_graph.h"

#include "diagnose/rules/names.h"
#include "util/hash.h"

/* They keep the cost of a dump linear in its threads. A holder's stack is rare, and a queue's is
 * common, so the rarest stacks are searched for the longest queues. */
enum { MAX_INFERENCES = 64, MAX_STACKS = 256 };

static WaitKind kind_of_wait(const StackInfo *info) {
    static const WaitKind KINDS[PRIMITIVE_ENTROPY + 1] = {
        [PRIMITIVE_MONITOR] = WAIT_MONITOR,     [PRIMITIVE_LOCK] = WAIT_LOCK,
        [PRIMITIVE_READ_LOCK] = WAIT_READ_LOCK, [PRIMITIVE_WRITE_LOCK] = WAIT_WRITE_LOCK,
        [PRIMITIVE_SEMAPHORE] = WAIT_PERMIT,    [PRIMITIVE_FUTURE] = WAIT_RESULT,
        [PRIMITIVE_LATCH] = WAIT_RESULT,        [PRIMITIVE_TAKE] = WAIT_RESULT,
        [PRIMITIVE_CONDITION] = WAIT_RESULT,    [PRIMITIVE_JOIN] = WAIT_THREAD_END,
        [PRIMITIVE_PUT] = WAIT_QUEUE_ROOM,      [PRIMITIVE_SOCKET_READ] = WAIT_SOCKET,
        [PRIMITIVE_SOCKET_CALL] = WAIT_SOCKET,
    };
    if (info->pool_depth >= 0 && info->classification.activity != ACTIVITY_RUNNING &&
        !primitive_is_lock(info->primitive))
        return WAIT_POOLED;
    return KINDS[info->primitive];
}

/* Not every dump has lock lines. Then the class that takes a lock stands for it. */
static guint64 key_of_wait(const TrackedThread *thread) {
    const Wait *wait = &thread->wait;
    const Lock *lock = wait->lock;
    if (lock && (lock->role != LOCK_CONDITION || (lock->address && wait->kind != WAIT_RESULT)))
        return hash_text(lock->address ?: (guint64)lock->owner_id, lock->class_name);
    if (wait->kind == WAIT_RESULT || wait->kind == WAIT_THREAD_END)
        return hash_number(thread->executor->hash, thread->sample->stack->hash);
    Span class = name_of_outer_class(thread_method(thread, thread->info.wait_depth));
    return hash_bytes(0, class.at, class.length);
}

static void find_wait(const Tracker *tracker, TrackedThread *thread) {
    WaitKind kind = kind_of_wait(&thread->info);
    Wait *wait = &thread->wait;
    *wait = thread_wait(tracker->dump, thread->sample);
    if (!wait->kind ||
        (wait->kind == WAIT_LOCK && (kind == WAIT_READ_LOCK || kind == WAIT_WRITE_LOCK)))
        wait->kind = kind;
    if (wait->kind == WAIT_PERMIT && thread_awaits_ui(thread))
        wait->kind = WAIT_RESULT;
    thread->is_queued =
        wait_is_for_lock(wait) || wait->kind == WAIT_PERMIT || wait->kind == WAIT_QUEUE_ROOM;
    if (thread->is_queued || wait->kind == WAIT_RESULT || wait->kind == WAIT_THREAD_END)
        wait->key = key_of_wait(thread);
}

static int depth_of_held(const Tracker *tracker, const TrackedThread *holder,
                         const TrackedThread *waiter) {
    const Lock *wanted = waiter->wait.lock;
    if (!holder->sample->stack || !wanted)
        return -1;
    if (waiter->wait.kind == WAIT_CLASS) {
        g_autofree char *initialiser = g_strconcat(wanted->class_name, ".<clinit>", NULL);
        return thread_find_frame(holder, initialiser);
    }
    if (waiter->wait.kind != WAIT_MONITOR)
        return waiter->sample->stack ? find_holding_frame(holder, waiter) : -1;
    int depth = -1;
    for (guint i = 0; i < holder->sample->lock_count; i++) {
        const Lock *lock = thread_lock(tracker->dump, holder->sample, i);
        if (lock->role == LOCK_HELD && lock->address == wanted->address &&
            lock->depth < holder->sample->stack->depth)
            depth = MAX(depth, (int)lock->depth);
    }
    return depth;
}

/* Threads that take turns to wait for work, as acceptors do, hold each other up by design. */
static gboolean takes_turns(const TrackedThread *waiter, const TrackedThread *owner) {
    if (!waiter->info.seeks_input || waiter->sample->deadlocked)
        return FALSE;
    return !owner || thread_is_idle(owner) ||
           (owner->info.seeks_input && !primitive_is_lock(owner->info.primitive));
}

static void add_edge(Tracker *tracker, TrackedThread *waiter, Target target, gboolean is_probable) {
    TrackedThread *owner = target.thread;
    if (takes_turns(waiter, owner)) {
        waiter->wait = (Wait){.kind = WAIT_WORK};
        waiter->is_queued = FALSE;
    }
    if (!owner || waiter->wait.kind == WAIT_WORK)
        return;
    waiter->owner = owner;
    waiter->wait.target_id = owner->id;
    waiter->wait.is_probable = is_probable;
    waiter->is_queued |= target.is_shared;
    /* One that only may be working for the waiter is under no suspicion for that. */
    if (!waiter->is_queued && !thread_awaits_hook(waiter))
        return;
    owner->is_awaited = TRUE;
    if (target.depth > owner->held_depth) {
        owner->held_depth = target.depth;
        owner->holds_in_library =
            rules_know_as_library(tracker->rules, owner->sample->stack->frames[target.depth]);
    }
    if (tracker_mark_busy(tracker, owner))
        find_wait(tracker, owner);
}

/* Readers do not keep each other out. So if some are inside, a writer is queued ahead of it. */
static gboolean is_behind_writer(const TrackedThread *waiter) {
    return waiter->wait.kind == WAIT_READ_LOCK && waiter->wait.lock && waiter->wait.lock->readers;
}

static void add_seen_edge(Tracker *tracker, TrackedThread *waiter) {
    gint64 owner_id = waiter->wait.target_id;
    TrackedThread *owner =
        g_hash_table_lookup(tracker->by_id, owner_id ? &owner_id : &waiter->owner_id);
    /* What an earlier -l dump said stays true for as long as neither thread has run. */
    if (!owner_id && (!owner || waiter->still.dumps < 2 || waiter->sample->cpu_us != 0 ||
                      owner->still.dumps < 2))
        owner = NULL;
    /* A thread that has just won a monitor is printed as waiting for it and holding it. */
    if ((owner == waiter && !waiter->sample->deadlocked) || is_behind_writer(waiter))
        owner = NULL;
    owner_id = owner ? owner->id : 0;
    /* The little CPU that a blocked thread is allowed must not hide that its lock moves on. */
    if (owner_id != waiter->owner_id && waiter->sample->cpu_us > 0)
        streak_advance(&waiter->still, tracker, FALSE);
    waiter->owner_id = owner_id;
    waiter->wait.target_id = 0;
    if (owner || waiter->wait.kind == WAIT_MONITOR)
        add_edge(
            tracker, waiter,
            (Target){owner,
                     owner && owner->held_depth < 0 ? depth_of_held(tracker, owner, waiter) : -1,
                     FALSE},
            FALSE);
}

/* A passing wait in a live JVM is not worth a search. */
static gboolean is_worth_inferring(const Tracker *tracker, const GPtrArray *waiters) {
    const TrackedThread *first = first_of(waiters);
    if (tracker->dump->source == SOURCE_IMPORT || (first->is_queued && waiters->len >= 3))
        return TRUE;
    FOR_EACH_THREAD (waiter, waiters) {
        if (waiter->still.dumps > 1 || waiter->wait.kind == WAIT_CLASS)
            return TRUE;
    }
    return FALSE;
}

static Target infer_target(const Inference *inference) {
    switch (first_of(inference->waiters)->wait.kind) {
    case WAIT_CLASS:
        return find_initialiser(inference);
    case WAIT_THREAD_END:
        return find_joined_thread(inference);
    case WAIT_RESULT:
        return find_provider(inference);
    case WAIT_QUEUE_ROOM:
        return find_consumer(inference);
    default:
        return find_holder(inference);
    }
}

static guint64 by_open_wait(const TrackedThread *thread) {
    const Wait *wait = &thread->wait;
    if (!wait->key || thread->owner || wait->kind == WAIT_MONITOR || !thread->sample->stack)
        return 0;
    return hash_number(wait->key + wait->kind, wait->kind == WAIT_CLASS ? by_stack(thread) : 0);
}

/* Locks go first, since what waits behind a thread says who may be working for it. */
static int turn_of(const TrackedThread *waiter) {
    if (waiter->is_queued)
        return waiter->wait.kind == WAIT_WRITE_LOCK;
    return thread_awaits_hook(waiter) || thread_awaits_ui(waiter) ? 2 : 3 + waiter->info.in_request;
}

typedef struct {
    int turn;
    const GPtrArray *waiters;
} OpenWait;

static int by_turn(gconstpointer a, gconstpointer b) {
    return ((const OpenWait *)a)->turn - ((const OpenWait *)b)->turn;
}

static guint64 by_stack_unless_resting(const TrackedThread *thread) {
    return thread->sample->stack && thread->info.place != PLACE_IDLE_BY_RULE ? by_stack(thread) : 0;
}

/* Of the busy threads from `first` on. */
static void add_probable_edges(Tracker *tracker, guint first) {
    GPtrArray rest = {tracker->busy->pdata + first, tracker->busy->len - first};
    g_autoptr(GPtrArray) groups = group_split(&rest, by_open_wait);
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(OpenWait));
    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *waiters = groups->pdata[i];
        if (is_worth_inferring(tracker, waiters))
            g_array_append_vals(waits, &(OpenWait){turn_of(first_of(waiters)), waiters}, 1);
    }
    if (!waits->len)
        return;
    g_array_sort(waits, by_turn);
    g_autoptr(GPtrArray) stacks = group_split(tracker->threads, by_stack_unless_resting);
    g_ptr_array_remove_range(stacks, 0, stacks->len - MIN(stacks->len, MAX_STACKS));
    for (guint i = 0; i < MIN(waits->len, MAX_INFERENCES); i++) {
        const GPtrArray *waiters = g_array_index(waits, OpenWait, i).waiters;
        Target target = infer_target(&(Inference){tracker, stacks, waiters});
        gboolean is_writer = target.thread && target.thread->wait.kind == WAIT_WRITE_LOCK;
        FOR_EACH_THREAD (waiter, waiters)
            add_edge(tracker, waiter, target, !(is_writer && is_behind_writer(waiter)));
    }
}

static gboolean is_waiter(const TrackedThread *thread) {
    return thread->owner || thread->is_queued;
}

/* Follows the owners from `start`, and gives every waiter on the way the same end. While the walk
 * lasts, `cycle` marks its waiters with a value that no finished walk leaves. */
static void follow_chain(TrackedThread *start) {
    static TrackedThread on_this_walk;
    TrackedThread *last = start;
    while (!last->chain_end && !last->cycle && last->owner && is_waiter(last->owner)) {
        last->cycle = &on_this_walk;
        last = last->owner;
    }
    if (last->cycle == &on_this_walk)
        last->cycle = last;
    else if (!last->chain_end && !last->cycle)
        last->chain_end = last;

    for (TrackedThread *thread = start; thread != last; thread = thread->owner) {
        thread->chain_end = last->chain_end;
        thread->cycle = last->cycle;
    }
    for (TrackedThread *thread = last->owner; thread && thread->cycle == &on_this_walk;
         thread = thread->owner)
        thread->cycle = last;
}

void wait_graph_build(Tracker *tracker) {
    enum { MAX_ROUNDS = 4 };
    GPtrArray *busy = tracker->busy;
    FOR_EACH_THREAD (thread, busy)
        find_wait(tracker, thread);
    /* A thread that looked idle joins the busy ones when another turns out to wait for it. */
    for (guint first = 0, round = 0; first < busy->len && round < MAX_ROUNDS; round++) {
        for (guint i = first; i < busy->len; i++) {
            TrackedThread *thread = busy->pdata[i];
            if (wait_is_for_lock(&thread->wait))
                add_seen_edge(tracker, thread);
            else
                thread->owner_id = 0;
        }
        guint end = busy->len;
        add_probable_edges(tracker, first);
        first = end;
    }
    FOR_EACH_THREAD (thread, busy) {
        if (!is_waiter(thread))
            continue;
        g_ptr_array_add(tracker->waiters, thread);
        follow_chain(thread);
    }
}

TrackedThread *thread_root(TrackedThread *thread) {
    TrackedThread *end = thread->chain_end;
    return !end ? thread : end->owner ?: end;
}
