#include "sample/waits/pool_levels.h"

#include "model/pool.h"
#include "util/clock.h"

/* While a worker is idle and none runs, little can change: a limit, or the tasks for later. */
#define QUIET_POOL_US (5 * SECOND_US)
#define SEARCH_AGAIN_US (60 * SECOND_US)
#define YOUNG_SCHEDULER_US (10 * SECOND_US)

enum { OUTER_FRAMES = 8, IDLE_FRAMES = 16 };

/* Reference-counted, by its workers. */
typedef struct {
    AnswerRecord facts;
    gint64 found_us, read_us;
    gint64 searched_us; /* for pools of connections */
    gboolean has_connections;
    char *name;
    gboolean is_named_for_good;
    guint namesake; /* for Thread.namesake */

    /* In the present sample. */
    guint64 counted_in;
    Thread *plainest; /* the worker whose name has least to do with its task */
    gboolean has_idle;
    int workers, busy;
    gboolean has_run, is_unread;
} Pool;

typedef struct {
    Pool *pool;     /* NULL if unknown */
    gint64 next_us; /* when to ask about it, if so */
    guint64 seen_in, stack_hash;
    gint64 total_cpu_us;
    gboolean is_idle;
} Worker;

struct PoolTracker {
    GHashTable *workers; /* by the thread's id */
    GPtrArray *pools;    /* of the present sample, in the order of their first threads */
    guint64 sample, count;
    guint namesakes;
};

static void pool_clear(gpointer pool) {
    g_free(((Pool *)pool)->name);
}

static void pool_unref(gpointer pool) {
    g_rc_box_release_full(pool, pool_clear);
}

static void set_pool(Worker *worker, Pool *pool) {
    Pool *old = worker->pool;
    worker->pool = pool ? g_rc_box_acquire(pool) : NULL;
    if (old)
        pool_unref(old);
}

static void worker_free(gpointer worker) {
    set_pool(worker, NULL);
    g_free(worker);
}

PoolTracker *pool_tracker_new(void) {
    PoolTracker tracker = {.workers = g_hash_table_new_full(NULL, NULL, NULL, worker_free),
                           .pools = g_ptr_array_new_with_free_func(pool_unref)};
    return g_memdup2(&tracker, sizeof tracker);
}

void pool_tracker_free(PoolTracker *tracker) {
    g_hash_table_unref(tracker->workers);
    g_ptr_array_unref(tracker->pools);
    g_free(tracker);
}

static gboolean may_be_worker(const Stack *stack) {
    for (guint i = 1; stack && i <= MIN(stack->depth, OUTER_FRAMES); i++) {
        const char *method = stack->frames[stack->depth - i]->method;
        if (g_str_has_suffix(method, ".runWorker") ||
            g_str_has_suffix(method, ".QueuedThreadPool$Runner.run"))
            return TRUE;
    }
    return stack && stack->truncated;
}

/* The first of these frames, from the top, decides. A task may itself run tasks. */
static gboolean is_idle(const Stack *stack) {
    static const struct {
        const char *method;
        gboolean is_idle;
    } MARKS[] = {
        {".ThreadPoolExecutor.getTask", TRUE},  {".ForkJoinTask.doExec", FALSE},
        {".ForkJoinPool.runWorker", TRUE},      {"$ReservedThread.reservedWait", TRUE},
        {"$ReservedThread.waitForTask", TRUE},  {".QueuedThreadPool.runJob", FALSE},
        {".QueuedThreadPool$Runner.run", TRUE},
    };
    for (guint i = 0; stack && i < MIN(stack->depth, IDLE_FRAMES); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(MARKS); k++) {
            if (g_str_has_suffix(stack->frames[i]->method, MARKS[k].method))
                return MARKS[k].is_idle;
        }
    }
    return FALSE;
}

static Worker *worker_of(const PoolTracker *tracker, gint64 id) {
    return g_hash_table_lookup(tracker->workers, GSIZE_TO_POINTER(id));
}

static gboolean has_left(G_GNUC_UNUSED gpointer id, gpointer worker, gpointer tracker) {
    return ((Worker *)worker)->seen_in != ((PoolTracker *)tracker)->sample;
}

static void update_workers(PoolTracker *tracker, const Dump *dump) {
    tracker->sample++;
    for (guint i = 0; i < dump->threads->len; i++) {
        const Thread *thread = dump_thread(dump, i);
        Worker *worker = worker_of(tracker, thread->id);
        if (!worker && !may_be_worker(thread->stack))
            continue;
        if (!worker)
            g_hash_table_insert(tracker->workers, GSIZE_TO_POINTER(thread->id),
                                worker = g_new0(Worker, 1));
        worker->seen_in = tracker->sample;
        if (worker->pool && !tasks_is_same_cpu(worker->total_cpu_us, thread))
            worker->pool->has_run = TRUE;
        worker->total_cpu_us = thread->total_cpu_us;
        if (thread->stack && thread->stack->hash != worker->stack_hash) {
            worker->stack_hash = thread->stack->hash;
            worker->is_idle = is_idle(thread->stack);
        }
    }
    g_hash_table_foreach_remove(tracker->workers, has_left, tracker);
}

static void count_workers(PoolTracker *tracker, const Dump *dump) {
    tracker->count++;
    g_ptr_array_set_size(tracker->pools, 0);
    for (guint i = 0; i < dump->threads->len; i++) {
        const Worker *worker = worker_of(tracker, dump_thread(dump, i)->id);
        Pool *pool = worker ? worker->pool : NULL;
        if (!pool)
            continue;
        if (pool->counted_in != tracker->count) {
            pool->counted_in = tracker->count;
            pool->plainest = dump_thread(dump, i);
            pool->has_idle = FALSE;
            pool->workers = pool->busy = 0;
            g_ptr_array_add(tracker->pools, g_rc_box_acquire(pool));
        }
        if (!pool->has_idle &&
            (worker->is_idle || strlen(dump_thread(dump, i)->name) < strlen(pool->plainest->name)))
            pool->plainest = dump_thread(dump, i);
        pool->has_idle |= worker->is_idle;
        pool->workers++;
        pool->busy += !worker->is_idle;
    }
}

static gboolean is_stranger(const Worker *worker, gint64 now_us) {
    return worker && !worker->pool && now_us >= worker->next_us;
}

static gboolean has_strangers(const PoolTracker *tracker, gint64 now_us) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, tracker->workers);
    for (const Worker *worker; g_hash_table_iter_next(&each, NULL, (gpointer *)&worker);) {
        if (is_stranger(worker, now_us))
            return TRUE;
    }
    return FALSE;
}

static void ask_for_connections(Pool *pool, Inquiry *inquiry) {
    gint64 now_us = inquiry->now_us;
    if (pool->facts.pool.is_scheduler &&
        (pool->has_connections || now_us - pool->found_us < YOUNG_SCHEDULER_US ||
         now_us - pool->searched_us > SEARCH_AGAIN_US) &&
        inquiry_ask(inquiry, pool->plainest, ASK_CONNECTIONS))
        pool->searched_us = now_us;
}

/* A new worker is matched with the pools that are asked about along with it. */
void pool_tracker_ask(PoolTracker *tracker, Inquiry *inquiry) {
    const Dump *dump = inquiry->dump;
    update_workers(tracker, dump);
    count_workers(tracker, dump);
    gboolean asks_all = has_strangers(tracker, inquiry->now_us);
    for (guint i = 0; i < tracker->pools->len; i++) {
        Pool *pool = tracker->pools->pdata[i];
        pool->is_unread |= asks_all || pool->has_run || pool->busy == pool->workers ||
                           inquiry->now_us - pool->read_us > QUIET_POOL_US;
        pool->has_run = FALSE;
        if (pool->is_unread)
            inquiry_ask(inquiry, pool->plainest, ASK_POOL);
    }
    for (guint i = 0; asks_all && i < dump->threads->len; i++) {
        if (is_stranger(worker_of(tracker, dump_thread(dump, i)->id), inquiry->now_us))
            inquiry_ask(inquiry, dump_thread(dump, i), ASK_POOL);
    }
    for (guint i = 0; i < tracker->pools->len; i++)
        ask_for_connections(tracker->pools->pdata[i], inquiry);
}

static void add_connections(Dump *dump, const Answer *answer) {
    const AnswerRecord *facts = &answer->record;
    PoolLevel level = {.pool = answer->text,
                       .workers = MAX(facts->pool.connections, 0),
                       .busy = MAX(facts->pool.borrowed, 0),
                       .maximum = MAX(facts->pool.maximum, -1),
                       .queued = MAX(facts->pool.queued, -1)};
    g_array_append_val(dump->pool_levels, level);
}

static void take_answer(PoolTracker *tracker, Inquiry *inquiry, const Answer *answer) {
    Worker *worker = worker_of(tracker, inquiry_subject(inquiry, answer)->id);
    AnswerKind kind = answer->record.kind;
    if (!worker)
        return;
    if (kind == ANSWER_POOL) {
        if (!worker->pool) {
            worker->pool = g_rc_box_new0(Pool);
            worker->pool->found_us = inquiry->now_us;
        }
        worker->pool->facts = answer->record;
        worker->pool->read_us = inquiry->now_us;
        worker->pool->is_unread = FALSE;
    } else if (kind == ANSWER_SAME_POOL && worker_of(tracker, answer->record.thread_id)) {
        set_pool(worker, worker_of(tracker, answer->record.thread_id)->pool);
    } else if (kind == ANSWER_NO_POOL) {
        set_pool(worker, NULL);
        worker->next_us = inquiry->now_us + SEARCH_AGAIN_US;
    } else if (kind == ANSWER_CONNECTIONS && answer->text && worker->pool) {
        worker->pool->has_connections = TRUE;
        add_connections(inquiry->dump, answer);
    }
}

static char *fold_name(const Thread *worker) {
    GString *name = g_string_new(NULL);
    pool_from_thread_name(name, worker->name);
    return g_string_free(name, FALSE);
}

/* Servers rename a thread for its task, but a series needs one name. */
static void name_pool(Pool *pool) {
    if (pool->is_named_for_good || (pool->name && !pool->has_idle))
        return;
    g_free(pool->name);
    pool->name = fold_name(pool->plainest);
    pool->is_named_for_good = pool->has_idle;
}

/* While a worker's pool is unknown, the count of any pool with such threads may be too low. */
static GHashTable *find_uncertain_names(const PoolTracker *tracker, const Inquiry *inquiry) {
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!has_strangers(tracker, inquiry->now_us))
        return names;
    for (guint i = 0; i < inquiry->dump->threads->len; i++) {
        const Thread *thread = dump_thread(inquiry->dump, i);
        if (is_stranger(worker_of(tracker, thread->id), inquiry->now_us))
            g_hash_table_add(names, fold_name(thread));
    }
    return names;
}

/* Executors of one thread each, such as shards, do the work of one pool and so stay together. */
static void tell_namesakes_apart(PoolTracker *tracker, const Dump *dump) {
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < tracker->pools->len; i++) {
        Pool *pool = tracker->pools->pdata[i];
        if (!pool->namesake && pool->facts.pool.maximum > 1 && !g_hash_table_add(taken, pool->name))
            pool->namesake = ++tracker->namesakes;
    }
    for (guint i = 0; tracker->namesakes && i < dump->threads->len; i++) {
        const Worker *worker = worker_of(tracker, dump_thread(dump, i)->id);
        dump_thread(dump, i)->namesake = worker && worker->pool ? worker->pool->namesake : 0;
    }
}

void pool_tracker_apply(PoolTracker *tracker, Inquiry *inquiry, const GArray *answers) {
    Dump *dump = inquiry->dump;
    for (guint i = 0; i < answers->len; i++)
        take_answer(tracker, inquiry, &g_array_index(answers, Answer, i));
    if (answers->len)
        count_workers(tracker, dump);
    g_autoptr(GHashTable) uncertain = find_uncertain_names(tracker, inquiry);
    for (guint i = 0; i < tracker->pools->len; i++) {
        Pool *pool = tracker->pools->pdata[i];
        name_pool(pool);
        PoolLevel level = {.pool = g_string_chunk_insert_const(dump->text, pool->name),
                           .thread_id = pool->plainest->id,
                           .workers = pool->workers,
                           .busy = pool->busy,
                           .maximum = MAX(pool->facts.pool.maximum, -1),
                           .queued = pool->is_unread ? -1 : MAX(pool->facts.pool.queued, -1),
                           .is_scheduler = pool->facts.pool.is_scheduler != 0};
        if (!g_hash_table_contains(uncertain, level.pool))
            g_array_append_val(dump->pool_levels, level);
    }
    tell_namesakes_apart(tracker, dump);
}
