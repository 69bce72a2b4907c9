/* Pools of workers, found from their threads; and HikariCP's, found from its housekeeper. */
#include "attach/reader/threads/facts.h"
#include "attach/reader/waits/waits.h"

#define CONCURRENT "java.util.concurrent."

enum {
    MOST_WRAPPED = 16,
    MOST_WRAPPER_FIELDS = 6,
    MOST_WORK_QUEUES = 1024,
    MOST_SCHEDULED_TASKS = 64,
    MOST_CONNECTIONS = 4096,
    NAME_CHARACTERS = 128,
    PARALLELISM_MASK = 0xffff,
    CONNECTION_IN_USE = 1,
};

/* Tomcat has a copy of the JDK's executor, and libraries move such copies to their own packages. */
static bool is_worker(const Class *class) {
    return g_str_has_suffix(class->name, ".ThreadPoolExecutor$Worker") ||
           g_str_has_suffix(class->name, ".QueuedThreadPool$Runner");
}

/* A factory of threads often wraps the worker in a small Runnable or Thread of its own. */
static Address pool_of_task(Vm *vm, Address task) {
    Address tasks[MOST_WRAPPED] = {task};
    for (unsigned i = 0, count = 1; i < count; i++) {
        Class *class = object_class(vm, tasks[i]);
        JavaField outer = class_field(vm, class, "this$0");
        if (class && is_worker(class))
            return object_read(vm, tasks[i], outer);
        if (!class || !class->fields || g_hash_table_size(class->fields) > MOST_WRAPPER_FIELDS)
            continue;
        GHashTableIter each;
        g_hash_table_iter_init(&each, class->fields);
        for (const JavaField *field; g_hash_table_iter_next(&each, NULL, (gpointer *)&field);) {
            if (field->type == 'L' && !field->is_static && count < G_N_ELEMENTS(tasks))
                tasks[count++] = object_read(vm, tasks[i], *field);
        }
    }
    return 0;
}

static Address pool_of_thread(Vm *vm, Address thread) {
    Address holder = facts_thread_field(vm, thread, "holder");
    Address task =
        holder ? object_get(vm, holder, "task") : facts_thread_field(vm, thread, "target");
    if (task)
        return pool_of_task(vm, task);
    return class_is_a(vm, object_class(vm, thread), CONCURRENT "ForkJoinWorkerThread")
               ? object_get(vm, thread, "pool")
               : pool_of_task(vm, thread);
}

static bool has_field(Vm *vm, Address object, const char *name) {
    return class_field(vm, object_class(vm, object), name).offset;
}

/* -1 if the class lacks the first field of the path. */
static int32_t count_at(Vm *vm, Address object, const char *path) {
    g_autofree char *name = g_strndup(path, strcspn(path, "."));
    return has_field(vm, object, name) ? (int32_t)object_get(vm, object, path) : -1;
}

static int32_t queue_length(Vm *vm, Address queue) {
    static const struct {
        const char *class, *path;
    } QUEUES[] = {
        {CONCURRENT "LinkedBlockingQueue", "count.value"},
        {CONCURRENT "ScheduledThreadPoolExecutor$DelayedWorkQueue", "size"},
        {CONCURRENT "ArrayBlockingQueue", "count"},
        {CONCURRENT "LinkedBlockingDeque", "count"},
        {CONCURRENT "PriorityBlockingQueue", "size"},
        {CONCURRENT "DelayQueue", "q.size"},
        {CONCURRENT "SynchronousQueue", NULL},
        {"org.eclipse.jetty.util.BlockingArrayQueue", "_size.value"},
    };
    const Class *class = object_class(vm, queue);
    for (size_t i = 0; i < G_N_ELEMENTS(QUEUES); i++) {
        if (class_is_a(vm, class, QUEUES[i].class))
            return QUEUES[i].path ? count_at(vm, queue, QUEUES[i].path) : 0;
    }
    return -1;
}

static Address describe_executor(Vm *vm, Address pool, AnswerRecord *answer) {
    Address queue = object_get(vm, pool, "workQueue");
    answer->pool.queued = queue_length(vm, queue);
    answer->pool.maximum = count_at(vm, pool, "maximumPoolSize");
    /* Its maximumPoolSize means nothing. */
    if (class_is_a(vm, object_class(vm, pool), CONCURRENT "ScheduledThreadPoolExecutor")) {
        answer->pool.maximum = MAX(count_at(vm, pool, "corePoolSize"), 1);
        answer->pool.is_scheduler = true;
    }
    return queue;
}

static Address element(Vm *vm, JavaArray array, uint32_t index) {
    return object_load(vm, array.start + (uint64_t)index * array.element_bytes, REFERENCE_IN_HEAP);
}

static Address describe_fork_join_pool(Vm *vm, Address pool, AnswerRecord *answer) {
    const char *parallelism = has_field(vm, pool, "parallelism") ? "parallelism"
                              : has_field(vm, pool, "mode")      ? "mode"
                                                                 : "config";
    answer->pool.maximum = (int32_t)(object_get(vm, pool, parallelism) & PARALLELISM_MASK);
    Address array = object_get(vm, pool, "queues") ?: object_get(vm, pool, "workQueues");
    JavaArray queues = object_array(vm, array);
    uint64_t digest = array, queued = 0;
    for (uint32_t i = 0; i < MIN(queues.length, MOST_WORK_QUEUES); i++) {
        Address queue = element(vm, queues, i);
        int32_t length = (int32_t)(object_get(vm, queue, "top") - object_get(vm, queue, "base"));
        queued += MAX(length, 0);
        digest = digest_add(digest, queue);
    }
    answer->pool.queued =
        array && queues.length <= MOST_WORK_QUEUES ? (int32_t)MIN(queued, INT32_MAX) : -1;
    return digest;
}

static uint64_t describe_pool(Vm *vm, Address pool, AnswerRecord *answer) {
    if (class_is_a(vm, object_class(vm, pool), CONCURRENT "ForkJoinPool"))
        return describe_fork_join_pool(vm, pool, answer);
    Address jobs = object_get(vm, pool, "_jobs");
    if (!jobs)
        return describe_executor(vm, pool, answer);
    answer->pool.queued = queue_length(vm, jobs);
    answer->pool.maximum = count_at(vm, pool, "_maxThreads");
    return jobs;
}

/* One reading for all, since pools are told apart by their addresses. */
uint64_t pools_read(Inquiry *inquiry, unsigned question) {
    Vm *vm = inquiry->sample->vm;
    g_autoptr(GHashTable) first_workers = g_hash_table_new(NULL, NULL);
    uint64_t digest = 0;
    for (unsigned i = question; i < inquiry->asked->count; i++) {
        const Question *asked = &inquiry->asked->questions[i];
        Address thread = asked->kind == ASK_POOL ? inquiry_thread(inquiry, i) : 0;
        if (!thread)
            continue;
        Address pool = pool_of_thread(vm, thread);
        const Question *first = g_hash_table_lookup(first_workers, GSIZE_TO_POINTER(pool));
        digest = digest_add(digest, pool);
        if (!pool) {
            inquiry_add(inquiry, i, ANSWER_NO_POOL, NULL);
        } else if (first) {
            inquiry_add(inquiry, i, ANSWER_SAME_POOL, NULL)->thread_id = first->thread;
        } else {
            g_hash_table_insert(first_workers, GSIZE_TO_POINTER(pool), (gpointer)asked);
            digest = digest_add(
                digest, describe_pool(vm, pool, inquiry_add(inquiry, i, ANSWER_POOL, NULL)));
        }
    }
    return digest;
}

static uint64_t add_connection_pool(Inquiry *inquiry, unsigned question, Address pool) {
    Vm *vm = inquiry->sample->vm;
    Address bag = object_get(vm, pool, "connectionBag");
    Address array = object_get(vm, bag, "sharedList.array");
    JavaArray entries = object_array(vm, array);
    char *name = object_string(vm, object_get(vm, pool, "poolName"), NAME_CHARACTERS);
    if (!name || !array || entries.length > MOST_CONNECTIONS) {
        g_free(name);
        return 0;
    }
    uint64_t digest = digest_add(array, g_str_hash(name));
    AnswerRecord *answer = inquiry_add(inquiry, question, ANSWER_CONNECTIONS, name);
    answer->pool.maximum = count_at(vm, object_get(vm, pool, "config"), "maxPoolSize");
    answer->pool.queued = count_at(vm, bag, "waiters.value");
    answer->pool.connections = (int32_t)entries.length;
    for (uint32_t i = 0; i < entries.length; i++) {
        Address entry = element(vm, entries, i);
        answer->pool.borrowed += object_get(vm, entry, "state") == CONNECTION_IN_USE;
        digest = digest_add(digest, entry);
    }
    return digest;
}

/* The housekeeper runs every 30 seconds, so it is near the head of its scheduler's queue. */
uint64_t connections_read(Inquiry *inquiry, unsigned question) {
    Vm *vm = inquiry->sample->vm;
    Address scheduler = pool_of_thread(vm, inquiry_thread(inquiry, question));
    JavaArray tasks = object_array(vm, object_get(vm, scheduler, "workQueue.queue"));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint64_t digest = 0;
    for (uint32_t i = 0; i < MIN(tasks.length, MOST_SCHEDULED_TASKS); i++) {
        Address task = object_get(vm, element(vm, tasks, i), "callable.task");
        const Class *class = object_class(vm, task);
        if (class && g_str_has_suffix(class->name, ".HikariPool$HouseKeeper") &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(task)))
            digest += add_connection_pool(inquiry, question, object_get(vm, task, "this$0"));
    }
    return digest;
}
