#include "control/server.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/dispatch.h"
#include "control/protocol.h"
#include "util/error.h"
#include "util/thread.h"

enum { MOST_CALLERS = 32, ACCEPT_RETRY_US = 100 * 1000 };

struct ControlServer {
    SocketAddress place;
    int listener;
    GThread *acceptor;

    GMutex lock;
    GCond caller_left;
    ActionContext context;
    GPtrArray *callers; /* of Caller */
    GPtrArray *ended;   /* of GThread, to be joined */
    gboolean closing;
};

typedef struct {
    ControlServer *server;
    int connection;
    ActionContext context;
} Caller;

ControlServer *control_server_new(Writer *writer, const char *store_path, Daemon *daemon) {
    ControlServer *server = g_new0(ControlServer, 1);
    server->place.folder = server->listener = -1;
    server->context =
        (ActionContext){.writer = writer, .store_path = g_strdup(store_path), .daemon = daemon};
    server->callers = g_ptr_array_new();
    server->ended = g_ptr_array_new_with_free_func((GDestroyNotify)(void (*)(void))g_thread_join);
    return server;
}

static void release_rules(ActionContext *context) {
    g_clear_pointer(&context->settings, settings_unref);
    g_clear_pointer(&context->rules, rules_unref);
}

void control_server_set_rules(ControlServer *server, Settings *settings, Rules *rules) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&server->lock);
    release_rules(&server->context);
    server->context.settings = settings_ref(settings);
    server->context.rules = rules_ref(rules);
}

static gpointer serve_caller(gpointer data) {
    g_autofree Caller *caller = data;
    ControlServer *server = caller->server;
    dispatch_request(&caller->context, caller->connection);
    release_rules(&caller->context);

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&server->lock);
    close(caller->connection);
    g_ptr_array_remove_fast(server->callers, caller);
    g_ptr_array_add(server->ended, g_thread_self());
    g_cond_broadcast(&server->caller_left);
    return NULL;
}

/* A caller that is turned away before the greeting tries again. */
void control_server_serve(ControlServer *server, int connection) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&server->lock);
    g_ptr_array_set_size(server->ended, 0);
    Caller *caller = g_memdup2(&(Caller){server, connection, server->context}, sizeof *caller);
    if (server->context.rules) {
        settings_ref(server->context.settings);
        rules_ref(server->context.rules);
    }
    if (server->callers->len < MOST_CALLERS && thread_start("action", serve_caller, caller, NULL)) {
        g_ptr_array_add(server->callers, caller);
        return;
    }
    release_rules(&caller->context);
    g_free(caller);
    close(connection);
}

static gpointer accept_callers(gpointer data) {
    ControlServer *server = data;
    while (!g_atomic_int_get(&server->closing)) {
        int connection = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0)
            control_server_serve(server, connection);
        else if (errno != EINVAL)
            g_usleep(ACCEPT_RETRY_US);
    }
    return NULL;
}

/* Follows no link. fchmodat() can do that only from glibc 2.32. */
static gboolean set_socket_mode(const char *path, mode_t mode) {
    int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    struct stat file;
    gboolean is_set = fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) && chmod(link, mode) == 0;
    if (fd >= 0)
        close(fd);
    return is_set;
}

/* The socket is open to those who may read the store. Each request is then checked again. */
static gboolean bind_socket(ControlServer *server) {
    const char *path = server->place.address.sun_path;
    struct stat store, old;
    if (lstat(path, &old) == 0 && S_ISSOCK(old.st_mode))
        unlink(path); /* we hold the lock, so its process is gone */
    if (stat(server->context.store_path, &store) < 0 ||
        bind(server->listener, (struct sockaddr *)&server->place.address,
             sizeof server->place.address))
        return FALSE;
    if (lchown(path, store.st_uid, store.st_gid) < 0)
        g_debug("the control socket keeps our own user and group");
    return set_socket_mode(path, 0660) && listen(server->listener, MOST_CALLERS) == 0;
}

gboolean control_server_listen(ControlServer *server, GError **error) {
    server->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server->listener < 0 || !socket_address_init(&server->place, server->context.store_path) ||
        !bind_socket(server))
        return fail(error, ERROR_FAILED, "cannot make the control socket beside %s: %s",
                    server->context.store_path, g_strerror(errno));
    server->acceptor = thread_start("control", accept_callers, server, error);
    return server->acceptor != NULL;
}

static void stop_listening(ControlServer *server) {
    if (server->acceptor) {
        unlink(server->place.address.sun_path);
        g_atomic_int_set(&server->closing, TRUE);
        shutdown(server->listener, SHUT_RDWR);
        g_thread_join(server->acceptor);
    }
    if (server->listener >= 0)
        close(server->listener);
    socket_address_clear(&server->place);
}

void control_server_close(ControlServer *server) {
    stop_listening(server);
    g_mutex_lock(&server->lock);
    for (guint i = 0; server->context.daemon && i < server->callers->len; i++)
        shutdown(((Caller *)server->callers->pdata[i])->connection, SHUT_RDWR);
    while (server->callers->len)
        g_cond_wait(&server->caller_left, &server->lock);
    g_mutex_unlock(&server->lock);

    g_ptr_array_unref(server->ended);
    g_ptr_array_unref(server->callers);
    release_rules(&server->context);
    g_free(server->context.store_path);
    g_free(server);
}
