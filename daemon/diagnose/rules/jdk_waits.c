#include "diagnose/rules/jdk_waits.h"

#include "diagnose/rules/patterns.h"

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

static Patterns *index_waits(void) {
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

Primitive jdk_wait_of(const char *method) {
    static Patterns *patterns;
    if (g_once_init_enter(&patterns))
        g_once_init_leave(&patterns, index_waits());
    Primitive found = PRIMITIVE_NONE;
    patterns_find(patterns, method, note_primitive, &found);
    return found;
}
