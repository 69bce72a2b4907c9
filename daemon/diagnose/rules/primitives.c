/* What a thread waits in: by the JDK's own frames, or else by the names of the frames that park. */
#include "diagnose/rules/name_hints.h"
#include "diagnose/rules/rule_index.h"

#define CONCURRENT "java.util.concurrent."

static const struct {
    Primitive primitive;
    const char *patterns;
} JDK_WAITS[] = {
    {PRIMITIVE_LOCK, CONCURRENT "locks.ReentrantLock.*ock* jdk.internal.misc.InternalLock.lock"},
    {PRIMITIVE_READ_LOCK, CONCURRENT "locks.*ReadLock*.*ock* " CONCURRENT "locks.Stamp*.*eadLock*"},
    {PRIMITIVE_WRITE_LOCK,
     CONCURRENT "locks.*$WriteLock*.*ock* " CONCURRENT "locks.Stamp*.*riteLock*"},
    {PRIMITIVE_SEMAPHORE, CONCURRENT "Semaphore.*cquire*"},
    {PRIMITIVE_FUTURE,
     CONCURRENT "*Future*.get " CONCURRENT "*Future*.join " CONCURRENT "*.invokeA* " CONCURRENT
                "ForkJoinTask.get " CONCURRENT "ForkJoinTask.*oin " CONCURRENT
                "ForkJoinTask.*nvoke " CONCURRENT "ForkJoinTask.*waitDone " CONCURRENT
                "ExecutorCompletionService.take " CONCURRENT
                "StructuredTaskScope*.join* java.awt.EventQueue.invokeAndWait "
                "jdk.internal.net.http.HttpClientImpl.send"},
    {PRIMITIVE_LATCH,
     CONCURRENT "CountDownLatch.await " CONCURRENT "CyclicBarrier.await " CONCURRENT
                "Phaser.*wait* " CONCURRENT "Exchanger.exchange"},
    {PRIMITIVE_JOIN,
     "java.lang.Thread.join " CONCURRENT "*.awaitTermination " CONCURRENT "ExecutorService.close"},
    {PRIMITIVE_TAKE, CONCURRENT "*Queue.take " CONCURRENT "*Queue.poll " CONCURRENT
                                "*Deque.take* " CONCURRENT "*Deque.poll*"},
    {PRIMITIVE_PUT, CONCURRENT "*ue.put* " CONCURRENT "*ue.offer* " CONCURRENT
                               "*Queue.transfer java.io.PipedInputStream.awaitSpace"},
    {PRIMITIVE_CONDITION,
     "java.lang.Object.wait* java.lang.VirtualThread.park* sun.misc.Unsafe.park "
     "jdk.internal.misc.Unsafe.park " CONCURRENT "locks.LockSupport.park* " CONCURRENT
     "locks.*$ConditionObject.await* " CONCURRENT "TimeUnit.timedWait"},
    {PRIMITIVE_SLEEP,
     "java.lang.Thread.sleep* java.lang.VirtualThread.sleep* " CONCURRENT "TimeUnit.sleep"},
    {PRIMITIVE_SELECT,
     "sun.nio.ch.SelectorImpl.*elect sun.nio.ch.EPoll*.*ait sun.nio.ch.KQueue*.poll"},
    {PRIMITIVE_SOCKET_READ,
     "java.net.SocketInputStream.* java.net.*DatagramSocketImpl.receive* "
     "sun.nio.ch.NioSocketImpl.*ead sun.nio.ch.SocketChannelImpl.*ead "
     "sun.nio.ch.SocketDispatcher.read* sun.nio.ch.PendingFuture.get "
     "sun.nio.ch.SocketAdaptor$SocketInputStream.read sun.nio.ch.DatagramChannelImpl.*eceive*"},
    {PRIMITIVE_SOCKET_CALL,
     "java.net.SocketOutputStream.* java.net.*Socket*.*onnect* java.net.Inet*AddressImpl.* "
     "sun.nio.ch.NioSocketImpl.*rite sun.nio.ch.SocketChannelImpl.*rite "
     "sun.nio.ch.SocketDispatcher.write* "
     "sun.nio.ch.*Impl.*onnect sun.nio.ch.Net.connect*"},
    {PRIMITIVE_PIPE, "java.io.PipedInputStream.read sun.nio.ch.SourceChannelImpl.read"},
    {PRIMITIVE_PROCESS, "java.lang.*Process*.waitFor*"},
    {PRIMITIVE_ENTROPY,
     "sun.security.provider.SeedGenerator* sun.security.provider.NativePRNG*enerateSeed "
     "sun.security.provider.NativePRNG$Blocking.*"},
};

Patterns *primitives_new(void) {
    Patterns *patterns = patterns_new();
    for (size_t i = 0; i < G_N_ELEMENTS(JDK_WAITS); i++) {
        g_auto(GStrv) list = g_strsplit(JDK_WAITS[i].patterns, " ", 0);
        for (char **pattern = list; *pattern; pattern++)
            patterns_add(patterns, *pattern, JDK_WAITS[i].primitive);
    }
    return patterns;
}

static void note_primitive(guint primitive, gpointer data) {
    *(Primitive *)data = MAX(*(Primitive *)data, primitive);
}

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
        Primitive found = PRIMITIVE_NONE;
        patterns_find(inspection->rules->primitives, stack->frames[depth]->method, note_primitive,
                      &found);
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
