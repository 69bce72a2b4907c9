#include "attach/broker/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "attach/broker/cgroups.h"
#include "attach/broker/headroom.h"
#include "attach/broker/jvm.h"
#include "attach/broker/listener.h"
#include "attach/broker/options.h"
#include "attach/broker/temp_folder.h"

/* A JVM creates its dispatcher just before it installs the handler and clears old sockets. */
enum { DISPATCHER_AGE_MS = 300, SETTLED_AGE_MS = 3000 };

/* SIGQUIT kills a process that does not handle it. */
static Obstacle check_handler(const Process *process, Counters counters) {
    bool has_settled =
        process->facts.age_ms > SETTLED_AGE_MS && (counters.has_started || process->listener);
    if (!process->catches_sigquit)
        return has_settled ? OBSTACLE_NO_HANDLER : OBSTACLE_STARTING;
    if (!process->names_threads)
        return has_settled ? OBSTACLE_NONE : OBSTACLE_STARTING;
    if (!process->dispatcher)
        return has_settled ? OBSTACLE_NO_HANDLER : OBSTACLE_STARTING;
    return process_thread_age_ms(process, process->dispatcher) < DISPATCHER_AGE_MS
               ? OBSTACLE_STARTING
               : OBSTACLE_NONE;
}

static Obstacle check_signal(Process *process, Counters counters, bool has_socket) {
    Obstacle options = counters.has_counters ? OBSTACLE_NONE : options_check(process, NULL, NULL);
    if (options == OBSTACLE_ATTACH_DISABLED)
        return options;
    /* Unreadable options count last: a JVM that is starting may yet publish counters. */
    Obstacle obstacle = listener_check_files(process) ?: check_handler(process, counters);
    if (obstacle || options)
        return obstacle ?: options;
    if ((process->listener || has_socket) && !jvm_can_repair_listener(process))
        return OBSTACLE_CANNOT_REPAIR;
    /* Until a busy listener is done, a repair spins and keeps the JVM from handling SIGTERM. */
    if (process->listener && !process->listener_is_idle)
        return OBSTACLE_BUSY;
    return headroom_for_listener(process);
}

static Obstacle check_listener(Process *process, Counters counters) {
    AUTO_CLOSE int socket = -1;
    Obstacle reach = listener_connect(process, &socket);
    if (reach == OBSTACLE_FOREIGN_SOCKET || reach == OBSTACLE_SYSTEM)
        return reach;
    bool has_socket = reach != OBSTACLE_LISTENER_LOST;
    if (has_socket && !process->listener)
        process_find_threads(process); /* it may have started this moment */
    process->facts.is_listening = has_socket && listener_is_alive(process);
    return process->facts.is_listening ? reach : check_signal(process, counters, has_socket);
}

static Obstacle check_hotspot(Process *process, bool allow_embedded) {
    temp_folder_open(process);
    cgroups_locate(process);
    Counters counters = jvm_read_counters(process);
    process->facts.memory_headroom = headroom_memory(process);
    if (counters.has_counters && !counters.has_started)
        return OBSTACLE_STARTING;
    if (counters.attach_disabled)
        return OBSTACLE_ATTACH_DISABLED;
    if (process->facts.is_embedded && !allow_embedded)
        return OBSTACLE_EMBEDDED;
    Obstacle obstacle = headroom_is_frozen(process) ? OBSTACLE_FROZEN : process_state(process);
    if (obstacle || (obstacle = check_listener(process, counters)))
        return obstacle;
    return process->facts.memory_headroom < headroom_for_reply(process) ? OBSTACLE_MEMORY_LIMIT
                                                                        : OBSTACLE_NONE;
}

Obstacle survey(Process *process, const BrokerHello *hello) {
    Obstacle obstacle = process_open(process, hello->pid, hello->start_ticks);
    if (obstacle == OBSTACLE_NOT_PERMITTED)
        process->facts.is_java = strcmp(process->facts.program, "java") == 0;
    if (!obstacle && !(obstacle = jvm_identify(process)))
        obstacle = check_hotspot(process, hello->allow_embedded);
    return obstacle;
}
