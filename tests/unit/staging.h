/* Makes stacks and rules for the tests of diagnose/. */
#pragma once

#include "diagnose/rules.h"

/* From methods with spaces between them, innermost first. A leading ! marks a native method,
 * and a trailing :12 gives a line. */
Stack *stage_stack(const char *methods);

/* The built-in rules after the user's `text`, with one app package. Both may be NULL. */
Rules *stage_rules(const char *text, const char *app_package, GError **error);

#define PARK "!jdk.internal.misc.Unsafe.park java.util.concurrent.locks.LockSupport.park "
#define SLEEP "!java.lang.Thread.sleep "
#define SOCKET_READ "!java.net.SocketInputStream.socketRead0 java.net.SocketInputStream.read "
#define SELECT                                                                                     \
    "!sun.nio.ch.EPoll.wait sun.nio.ch.SelectorImpl.lockAndDoSelect "                              \
    "sun.nio.ch.SelectorImpl.select "
#define IN_TASK " java.util.concurrent.ThreadPoolExecutor.runWorker java.lang.Thread.run"
#define IN_REQUEST " jakarta.servlet.http.HttpServlet.service" IN_TASK
#define IDLE_WORKER PARK "java.util.concurrent.ThreadPoolExecutor.getTask" IN_TASK
