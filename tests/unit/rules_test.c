#include "diagnose/rules/patterns.h"
#include "staging.h"
#include "unit.h"

#include <string.h>

#define TAKE PARK "java.util.concurrent.LinkedBlockingQueue.take "
#define FILE_READ "!java.io.FileInputStream.readBytes java.io.FileInputStream.read "
#define WAIT "!java.lang.Object.wait "

#define JEDIS_READ                                                                                 \
    SOCKET_READ "redis.clients.jedis.Protocol.read redis.clients.jedis.Connection.getOne "
#define JEDIS_SUBSCRIBER "redis.clients.jedis.JedisPubSubBase.process app.Listener.run"

typedef struct {
    const char *expected; /* the activity, and the category after a slash */
    ThreadState state;
    const char *stack;
    KernelState kernel;
} Case;

static void check(const Rules *rules, const char *pool, Case test) {
    g_autoptr(Stack) stack = stage_stack(test.stack);
    Classification classification =
        rules_inspect(rules, stack, test.state, test.kernel, pool).classification;
    g_autofree char *told =
        g_strjoin("/", activity_name(classification.activity), classification.category, NULL);
    if (!g_str_equal(told, test.expected))
        g_error("%s, not %s: %s", told, test.expected, test.stack);
}

#define CASE(expected, state, stack)                                                               \
    { expected, STATE_##state, stack, KERNEL_UNKNOWN }

/* Libraries that the system tests do not run, with frames as their sources have them. */
TEST(rules, know_the_libraries) {
    static const Case CASES[] = {
        CASE("idle", RUNNABLE, SELECT "org.xnio.nio.WorkerThread.run"),
        CASE("idle", RUNNABLE, JEDIS_READ "redis.clients.jedis.Jedis.subscribe app.Updates.run"),
        CASE("idle", WAITING,
             PARK "java.util.concurrent.Semaphore.acquire "
                  "org.apache.hadoop.hbase.ipc.FastPathRpcHandler.getCallRunner "
                  "org.apache.hadoop.hbase.ipc.RpcHandler.run"),
        CASE("idle", WAITING, PARK "org.jboss.threads.EnhancedQueueExecutor$ThreadBody.run"),
        CASE("idle", RUNNABLE, "!io.grpc.netty.shaded.io.netty.channel.epoll.Native.epollWait0"),
        CASE("idle", WAITING, TAKE "ch.qos.logback.core.AsyncAppenderBase$Worker.run"),
        CASE("idle", RUNNABLE,
             SELECT "org.apache.kafka.common.network.Selector.select "
                    "org.apache.kafka.clients.producer.internals.Sender.run"),
        CASE("idle", RUNNABLE,
             SELECT "org.apache.kafka.common.network.Selector.select "
                    "org.apache.kafka.clients.NetworkClient.poll app.Reader.run"),
        CASE("network/Kafka", RUNNABLE,
             SELECT "org.apache.kafka.common.network.Selector.select "
                    "org.apache.kafka.clients.NetworkClient.poll "
                    "org.apache.kafka.clients.consumer.KafkaConsumer.commitSync app.Reader.run"),
        CASE("waiting/connection pool", WAITING,
             WAIT "com.mchange.v2.resourcepool.BasicResourcePool.awaitAvailable app.Dao.find"),
        CASE("waiting/connection pool", WAITING,
             PARK "org.apache.commons.pool2.impl.GenericObjectPool.borrowObject "
                  "org.apache.commons.dbcp2.PoolingDataSource.getConnection app.Dao.find"),
        CASE("network/JDBC MySQL", RUNNABLE,
             SOCKET_READ "com.mysql.cj.NativeSession.execSQL org.hibernate.Query.list app.Dao.all"),
        CASE("running/JPA/Hibernate", RUNNABLE, "org.hibernate.Query.list app.Dao.all"),
        CASE("running", RUNNABLE, "app.Order.hashCode org.hibernate.Query.list app.Dao.all"),
        CASE("network/MongoDB", RUNNABLE,
             SOCKET_READ "com.mongodb.internal.connection.SocketStream.read app.Dao.find"),
        CASE("network/Cassandra", WAITING,
             PARK "com.datastax.oss.driver.internal.core.util.concurrent.CompletableFutures."
                  "getUninterruptibly app.Dao.find"),
        CASE("network/Cassandra", WAITING,
             PARK
             "com.google.common.util.concurrent.Uninterruptibles.getUninterruptibly "
             "com.datastax.driver.core.ChainedResultSetFuture.getUninterruptibly app.Dao.find"),
        CASE("idle", TIMED_WAITING, WAIT "org.quartz.simpl.SimpleThreadPool$WorkerThread.run"),
        CASE("network/Redis", RUNNABLE, JEDIS_READ "redis.clients.jedis.Jedis.get app.Cache.get"),
        CASE("idle", RUNNABLE, JEDIS_READ "redis.clients.jedis.Jedis.brpop app.Jobs.next"),
        CASE("idle", RUNNABLE, JEDIS_READ JEDIS_SUBSCRIBER),
        CASE("network/Redis", RUNNABLE, JEDIS_READ "app.Listener.onMessage " JEDIS_SUBSCRIBER),
        CASE("waiting/connection pool", TIMED_WAITING,
             PARK "java.util.concurrent.SynchronousQueue.poll "
                  "com.zaxxer.hikari.util.ConcurrentBag.borrow"),
        CASE("network/HBase", TIMED_WAITING,
             WAIT "org.apache.hadoop.hbase.ipc.BlockingRpcCallback.get app.Dao.find"),
        CASE("network/Redis", TIMED_WAITING,
             PARK "io.lettuce.core.protocol.AsyncCommand.await app.Cache.get"),
        CASE("network/gRPC client", WAITING,
             TAKE "io.grpc.stub.ClientCalls$ThreadlessExecutor.waitAndDrain app.Client.call"),
        CASE("network/DNS", RUNNABLE,
             "!java.net.Inet6AddressImpl.lookupAllHostAddr okhttp3.Dns.lookup app.Client.call"),
        CASE("network/HTTP client", RUNNABLE,
             SOCKET_READ "sun.net.www.http.HttpClient.parseHTTP app.Client.call"),
        CASE("disk/logging", RUNNABLE,
             "!java.io.FileOutputStream.writeBytes ch.qos.logback.classic.Logger.info app.A.b"),
        CASE("blocked/class loading", BLOCKED, "java.lang.ClassLoader.loadClass app.A.b"),
    };
    g_autoptr(Rules) rules = stage_rules(NULL, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        check(rules, "worker-*", CASES[i]);
}

/* No rule names any of these classes. */
TEST(rules, read_the_structure_of_a_stack) {
    static const Case CASES[] = {
        CASE("idle", WAITING,
             TAKE
             "a.Worker.takeNext a.Worker.run b.ExecutorPolicy.onExecute b.Managed.run" IN_TASK),
        CASE("waiting", WAITING, TAKE "a.Reply.take a.Job.run a.Bus.onMessage a.Bus.run" IN_TASK),
        CASE("idle", WAITING,
             WAIT "a.WorkQueue.get a.Controller.worker "
                  "java.util.concurrent.FutureTask.runAndReset" IN_TASK),
        CASE("network", RUNNABLE,
             SOCKET_READ
             "a.Feed.poll a.Job.run java.util.concurrent.FutureTask.runAndReset" IN_TASK),
        CASE("idle", RUNNABLE,
             SOCKET_READ
             "io.grpc.FrameSource.request io.grpc.Link.readHeader "
             "io.grpc.Link.loopReader io.grpc.Link.onResponse io.grpc.Call.run" IN_TASK),
        CASE("idle", WAITING, WAIT "a.Box.get a.Actor.run" IN_TASK),
        CASE("idle", WAITING, WAIT "a.Inbox.get a.Actor.step a.Actor.run" IN_TASK),
        CASE("waiting", WAITING, WAIT "a.Reply.get a.Job.run" IN_TASK),
        CASE("waiting", WAITING, TAKE "a.Order.price a.Order.fill a.Job.run" IN_TASK),
        CASE("waiting", WAITING, TAKE "a.Rpc.receive a.Rpc.call a.Job.run" IN_TASK),
        CASE("idle", TIMED_WAITING, SLEEP "a.Motd.run"),
        CASE("sleeping", TIMED_WAITING, SLEEP "a.Motd.retry a.Motd.run"),
        CASE("idle", WAITING,
             TAKE "a.Bus.$anonfun$dispatch$1 scala.util.DynamicVariable.withValue "
                  "a.Bus.a$Bus$$dispatch a.Utils$.tryOrStop a.Bus$$anon$2.run"),
        CASE("idle", RUNNABLE,
             SOCKET_READ "lz.BlockInputStream.refill io.grpc.Peer.receive io.grpc.Peer.run"),
        CASE("idle", RUNNABLE,
             "!com.sun.jna.Native.invokeInt com.sun.proxy.$Proxy.waitpid a.Reaper.run"),
        CASE("idle", RUNNABLE, "!a.NativeWatcher.runLoop0 a.NativeWatcher.run"),
        CASE("idle", RUNNABLE, FILE_READ "a.ChildLog.tail a.ChildLog.run"),
    };
    g_autoptr(Rules) rules = stage_rules(NULL, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        check(rules, "worker-*", CASES[i]);
}

TEST(rules, weigh_state_kernel_and_place) {
    static const Case CASES[] = {
        CASE("idle", WAITING, TAKE "app.Consumer.run"),
        CASE("waiting", WAITING, TAKE "app.Pool.borrow" IN_REQUEST),
        CASE("idle", WAITING, PARK "java.util.concurrent.CountDownLatch.await app.Main.main"),
        CASE("waiting", WAITING,
             PARK "java.util.concurrent.CountDownLatch.await app.Main.load app.Main.main"),
        CASE("waiting/logging", TIMED_WAITING,
             WAIT
             "java.io.PipedInputStream.awaitSpace java.util.logging.Logger.info app.Main.main"),
        CASE("idle", RUNNABLE, FILE_READ "java.io.BufferedInputStream.read app.Main.main"),
        {"disk", STATE_RUNNABLE, FILE_READ "java.io.BufferedInputStream.read app.Main.main",
         KERNEL_LIKELY_RUNNING},
        {"waiting", STATE_RUNNABLE, FILE_READ "a.B.c", KERNEL_LIKELY_ASLEEP},
        CASE("waiting", RUNNABLE,
             "!sun.nio.ch.FileDispatcherImpl.read0 sun.nio.ch.SourceChannelImpl.read a.B.c"),
        CASE("disk", RUNNABLE, FILE_READ "sun.nio.cs.StreamDecoder.read app.Main.main"),
        CASE("disk", RUNNABLE,
             FILE_READ "java.io.BufferedInputStream.read java.util.zip.ZipInputStream.read a.B.c"),
        CASE("sleeping", TIMED_WAITING, SLEEP "app.Task.run java.util.TimerThread.mainLoop"),
        CASE("sleeping", NONE, "java.lang.VirtualThread.parkNanos java.lang.Thread.sleep app.A.b"),
        CASE("network", NONE, "java.lang.VirtualThread.park sun.nio.ch.NioSocketImpl.read app.A.b"),
        CASE("running", NONE,
             "jdk.internal.vm.Continuation.run java.util.concurrent.ForkJoinPool.runWorker"),
        {"running", STATE_RUNNABLE, "app.A.b", KERNEL_ASLEEP},
        {"running", STATE_RUNNABLE, "!java.util.zip.Deflater.deflateBytes app.A.b", KERNEL_ASLEEP},
        {"running", STATE_RUNNABLE, "!app.Jni.call", KERNEL_RUNNING},
        {"waiting", STATE_RUNNABLE, "!app.Jni.call", KERNEL_ASLEEP},
        {"waiting", STATE_RUNNABLE, "!java.io.FileInputStream.readBytes a.B.c", KERNEL_ASLEEP},
        {"disk", STATE_RUNNABLE, "!java.io.FileInputStream.readBytes a.B.c", KERNEL_RUNNING},
        {"disk", STATE_RUNNABLE, "!app.Jni.call", KERNEL_DISK},
    };
    g_autoptr(Rules) rules = stage_rules(NULL, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        check(rules, "main", CASES[i]);
    g_assert_cmpint(
        rules_inspect(rules, NULL, STATE_NONE, KERNEL_ASLEEP, "VM Thread").classification.activity,
        ==, ACTIVITY_IDLE);
}

TEST(rules, a_users_rules_come_first) {
    const char *clean = "[idle]\napp.Feed.next\npool event pump #*\n[database Our DB]\napp.db.*\n";
    g_autoptr(Rules) rules = stage_rules(clean, NULL, NULL);
    check(rules, "x", (Case)CASE("idle", RUNNABLE, SOCKET_READ "app.Feed.next"));
    check(rules, "x", (Case)CASE("running", RUNNABLE, "app.Feed.next"));
    check(rules, "event pump #*", (Case)CASE("idle", WAITING, PARK "app.A.b"));
    check(rules, "x", (Case)CASE("network/Our DB", RUNNABLE, SOCKET_READ "app.db.C.ask app.A.b"));

    g_autoptr(Rules) built_in = stage_rules(NULL, NULL, NULL);
    g_autoptr(Rules) as_saved =
        stage_rules("\xef\xbb\xbf# mine\r\n [idle] \r\n\tapp.Feed.next # why\r\n\r\n"
                    "pool  event pump #* \r\n[database  Our DB ]\r\napp.db.*",
                    NULL, NULL);
    g_assert_cmpuint(rules_digest(rules), ==, rules_digest(as_saved));
    g_assert_cmpuint(rules_digest(rules), !=, rules_digest(built_in));
}

TEST(rules, find_the_application_frame) {
    g_autoptr(Stack) stack =
        stage_stack(SLEEP "org.apache.X.y vendor.Z.z com.acmeish.A.b com.acme.A.b");
    g_autoptr(Rules) by_default = stage_rules(NULL, NULL, NULL);
    g_autoptr(Rules) configured = stage_rules(NULL, "com.acme", NULL);
    g_autoptr(Rules) absent = stage_rules(NULL, "com.other", NULL);
    g_assert_cmpint(rules_app_depth(by_default, stack, NULL), ==, 2);
    g_assert_cmpint(rules_app_depth(configured, stack, NULL), ==, 4);
    g_assert_cmpint(rules_app_depth(absent, stack, NULL), ==, -1);
}

TEST(rules, do_not_blame_a_generated_proxy) {
    g_autoptr(Stack) stack = stage_stack(
        "org.hibernate.Query.list app.Order$HibernateProxy$Xk3aB9qz.total app.Order_$$_jvst1f_0.id "
        "app.Dao$$EnhancerBySpringCGLIB$$5f3a09c1.find app.Dao$$SpringCGLIB$$0.find "
        "app.Dao$$EnhancerByGuice$$1a2b.find app.$Proxy12.find app.Shop.show");
    g_autoptr(Rules) rules = stage_rules(NULL, NULL, NULL);
    g_assert_cmpint(rules_app_depth(rules, stack, NULL), ==, stack->depth - 1);
}

TEST(rules, refuse_what_would_never_match) {
    static const char *const CASES[][2] = {
        {"app.A.b", "my.rules:1: app.A.b: a rule needs a section"},
        {"[idle]\n\n[resting]", "my.rules:3: [resting]: no such section"},
        {"[category]", "needs a name"},
        {"[idle]\nat app.A.b(A.java:3)", "expected a method"},
        {"[idle]\ncom.acme.", "expected a method"},
        {"[idle]\na.b c.d", "one pattern a line"},
        {"[idle]\na.b within", "expected a method"},
        {"[idle]\nfrom a.b", "needs a method"},
        {"[library]\nwithin a.b", "only a rule for an activity"},
        {"[category caf\xe9]", "not UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(stage_rules(CASES[i][0], NULL, &error));
        g_test_message("%s", error->message);
        g_assert_nonnull(strstr(error->message, CASES[i][1]));
    }
}

static void fill_at_random(char *text, size_t size, const char *alphabet) {
    size_t length = g_test_rand_int_range(0, size);
    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[g_test_rand_int_range(0, strlen(alphabet))];
    text[length] = '\0';
}

static void set_bit(guint value, gpointer bits) {
    *(guint *)bits |= 1U << value;
}

TEST(rules, patterns_agree_with_glib) {
    for (int round = 0; round < 500; round++) {
        char pattern[6], text[7];
        guint expected = 0, found = 0;
        Patterns *patterns = patterns_new();
        fill_at_random(text, sizeof text, "ab");
        for (guint i = 0; i < 20; i++) {
            fill_at_random(pattern, sizeof pattern, "ab*");
            patterns_add(patterns, pattern, i);
            expected |= (guint)g_pattern_match_simple(pattern, text) << i;
        }
        patterns_find(patterns, text, set_bit, &found);
        g_assert_cmpuint(found, ==, expected);
        patterns_free(patterns);
    }
}
