#include "jvm/broker/obstacle.h"

#include "util/error.h"

const ObstacleInfo OBSTACLES[OBSTACLE_COUNT] = {
    [OBSTACLE_NONE] = {"none", VERDICT_SAMPLEABLE, "it can be sampled", NULL},
    [OBSTACLE_GONE] = {"gone", VERDICT_NEVER, "there is no such process",
                       "jstrata list shows the JVMs that are running"},
    [OBSTACLE_NOT_PERMITTED] = {"not-permitted", VERDICT_NEVER,
                                "it belongs to another user or group, or holds capabilities",
                                "run jstrata as its owner, as root, or as the service"},
    [OBSTACLE_NOT_JVM] = {"not-a-jvm", VERDICT_NEVER, "it is not a JVM",
                          "jstrata list shows the JVMs that are running"},
    [OBSTACLE_OPENJ9] = {"openj9", VERDICT_NEVER,
                         "it is an OpenJ9 VM, which has another attach protocol",
                         "run it on a HotSpot JVM"},
    [OBSTACLE_NATIVE_IMAGE] = {"native-image", VERDICT_NEVER,
                               "it is a GraalVM native image, which a signal may harm",
                               "run it on a HotSpot JVM"},
    [OBSTACLE_EMBEDDED] = {"embedded", VERDICT_NEVER,
                           "its JVM is embedded in a program that may use SIGQUIT for itself",
                           "if it does not, set embedded = true for its service"},
    [OBSTACLE_ATTACH_DISABLED] = {"attach-disabled", VERDICT_NEVER,
                                  "attach is disabled by -XX:+DisableAttachMechanism",
                                  "restart it without that flag, or set source = memory for its "
                                  "service"},
    [OBSTACLE_FLAGS_UNREADABLE] = {"options-unreadable", VERDICT_NEVER,
                                   "it has no counter file and some of its options cannot be "
                                   "read, so attach may be disabled",
                                   "restart it with -XX:+StartAttachListener"},
    [OBSTACLE_NO_HANDLER] = {"no-signal-handler", VERDICT_NEVER,
                             "it has no attach socket, and no handler for the signal that would "
                             "make one, as under -Xrs",
                             "restart it, with a writable /tmp that no cleaner empties"},
    [OBSTACLE_CANNOT_REPAIR] = {"cannot-repair", VERDICT_NEVER,
                                "its attach socket was lost, and its JDK is not known to restore "
                                "one safely",
                                "restart it, on 8u332, 11.0.13, 15 or later"},
    [OBSTACLE_STARTING] = {"starting", VERDICT_NOT_YET, "it is still starting", "wait for it"},
    [OBSTACLE_STOPPED] = {"stopped", VERDICT_NOT_YET, "it is stopped by a signal or a debugger",
                          "resume it with kill -CONT"},
    [OBSTACLE_FROZEN] = {"frozen", VERDICT_NOT_YET, "its cgroup is frozen",
                         "thaw it, as with docker unpause or systemctl thaw"},
    [OBSTACLE_THREAD_LIMIT] = {"thread-limit", VERDICT_NOT_YET,
                               "it is at its thread limit, and a JVM that cannot start its attach "
                               "listener exits",
                               "raise TasksMax, pids.max, ulimit -u or vm.max_map_count"},
    [OBSTACLE_DESCRIPTOR_LIMIT] = {"descriptor-limit", VERDICT_NOT_YET,
                                   "it has no file descriptors left for an attach socket",
                                   "raise LimitNOFILE or ulimit -n, or find the leak"},
    [OBSTACLE_MEMORY_LIMIT] = {"memory-limit", VERDICT_NOT_YET,
                               "it is so close to its memory limit that a reply could get it "
                               "killed",
                               "raise the limit, or lower -Xmx"},
    [OBSTACLE_TMP_UNWRITABLE] = {"tmp-unwritable", VERDICT_NOT_YET,
                                 "its /tmp is missing, full or read-only, so it cannot make an "
                                 "attach socket",
                                 "give it a writable /tmp, such as PrivateTmp or an emptyDir"},
    [OBSTACLE_FOREIGN_SOCKET] = {"foreign-socket", VERDICT_NOT_YET,
                                 "the .java_pid file in its /tmp is not its own socket",
                                 "remove that file, or give it a /tmp of its own"},
    [OBSTACLE_FOREIGN_TRIGGER] = {"foreign-trigger", VERDICT_NOT_YET,
                                  "an .attach_pid file in its working directory or /tmp is not "
                                  "its user's own",
                                  "remove that file"},
    [OBSTACLE_SIGNAL_UNANSWERED] = {"signal-unanswered", VERDICT_NOT_YET,
                                    "it was signalled once and opened no attach socket, so it is "
                                    "not signalled again",
                                    "to allow another signal, remove the .attach_pid file from "
                                    "its /tmp"},
    [OBSTACLE_BUSY] = {"busy", VERDICT_NOT_YET, "its attach listener is busy with other requests",
                       "wait for the heap dump, or close the tool, that holds it"},
    [OBSTACLE_LISTENER_LOST] = {"listener-lost", VERDICT_NOT_YET,
                                "its attach listener or socket has just gone", NULL},
    [OBSTACLE_NO_ANSWER] = {"no-answer", VERDICT_NOT_YET, "it did not answer in time", NULL},
    [OBSTACLE_BAD_REPLY] = {"bad-reply", VERDICT_NOT_YET, "it did not accept the request", NULL},
    [OBSTACLE_REPLY_TOO_LARGE] = {"reply-too-large", VERDICT_NOT_YET,
                                  "its reply is over the limit of 256 MiB",
                                  "lower its -XX:MaxJavaStackTraceDepth"},
    [OBSTACLE_NOT_ALLOWED] = {"not-allowed", VERDICT_NOT_YET,
                              "the configuration did not allow this operation when jstrata started",
                              "allow it in jstrata.conf, and restart jstrata"},
    [OBSTACLE_BAD_ORDER] = {"bad-order", VERDICT_NOT_YET,
                            "a duration, threshold or method name is not valid", NULL},
    [OBSTACLE_NO_ROOM] = {"no-room", VERDICT_NOT_YET,
                          "neither its /tmp nor its /var/tmp has room for the file",
                          "free some space there"},
    [OBSTACLE_NO_FILE] = {"no-file", VERDICT_NOT_YET, "it did not write the file", NULL},
    [OBSTACLE_UNSAFE_JDK] = {"unsafe-jdk", VERDICT_NOT_YET,
                             "jstrata dumps virtual threads only on JDK 21 to 24, because that can "
                             "crash JDK 25 (JDK-8364343)",
                             NULL},
    [OBSTACLE_PAUSED] = {"paused", VERDICT_NOT_YET, "its service is paused", "run jstrata resume"},
    [OBSTACLE_CANCELLED] = {"cancelled", VERDICT_NOT_YET, "the request was cancelled", NULL},
    [OBSTACLE_BROKER_GONE] = {"broker-gone", VERDICT_NOT_YET, "jstrata-attach has died",
                              "restart jstrata"},
    [OBSTACLE_SYSTEM] = {"system", VERDICT_NOT_YET, "a system call of ours failed",
                         "jstrata needs spare processes and descriptors"},
};

gboolean obstacle_fail(Obstacle obstacle, const char *detail, GError **error) {
    const ObstacleInfo *info = &OBSTACLES[obstacle];
    g_autoptr(GString) message = g_string_new(info->reason);
    if (detail)
        g_string_append_printf(message, " (%s)", detail);
    if (info->fix)
        g_string_append_printf(message, "; %s", info->fix);
    ErrorCode code = obstacle == OBSTACLE_NOT_ALLOWED ? ERROR_FORBIDDEN
                     : obstacle == OBSTACLE_BAD_ORDER ? ERROR_REFUSED
                     : obstacle == OBSTACLE_GONE      ? ERROR_NOT_FOUND
                                                      : ERROR_FAILED;
    return fail(error, code, "%s", message->str);
}
