#include "http/server.h"

#include <malloc.h>
#include <unistd.h>

#include "heap/process/background.h"
#include "heap/process/open_dumps.h"
#include "http/access.h"
#include "http/address.h"
#include "http/router.h"
#include "http/token.h"
#include "model/limits.h"
#include "util/error.h"

enum { MOST_CONNECTIONS = 128, IDLE_SECONDS = 30 };

/* libmicrohttpd 0.9.74 changed its name for this. */
enum { HTTP_CONTENT_TOO_LARGE = 413 };

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct Server {
    Site site;
    struct MHD_Daemon *listener;
    char *url;
    char *token_file;
    char *certificate, *key;
    int notice_fd;

    GMutex mutex;
    Settings *settings;
};

static gboolean refuse_large_body(Request *request) {
    return request_refuse(request, HTTP_CONTENT_TOO_LARGE, "the body is over the limit of 1 MiB");
}

static gboolean admit(Request *request, const char *method, const char *path) {
    if (!access_admit(request, method, path))
        return FALSE;
    const char *length = request_header(request, "Content-Length");
    return !length || g_ascii_strtoull(length, NULL, 10) <= LIMIT_BODY_BYTES ||
           refuse_large_body(request);
}

/* No answer can be sent in the middle of a body. So the body of a refused request is read and
 * dropped for a while, and then the connection is cut. */
static enum MHD_Result receive(Request *request, gboolean keep, const char *bytes, size_t *size) {
    request->received += *size;
    if (!request->response && request->received > LIMIT_BODY_BYTES)
        refuse_large_body(request);
    if (!request->response && keep)
        g_string_append_len(request->upload, bytes, (gssize)*size);
    *size = 0;
    return request->received <= 8 * (size_t)LIMIT_BODY_BYTES ? MHD_YES : MHD_NO;
}

/* Called with the headers, with each piece of the body, and once more at the end. */
static enum MHD_Result handle(void *data, struct MHD_Connection *connection, const char *path,
                              const char *method, G_GNUC_UNUSED const char *version,
                              const char *bytes, size_t *size, void **state) {
    Server *server = data;
    Request *request = *state;
    if (!request) {
        g_mutex_lock(&server->mutex);
        *state = request = request_new(&server->site, server->settings, connection);
        g_mutex_unlock(&server->mutex);
        /* A client that is already sending would lose an early answer to the reset that follows. */
        gboolean can_answer_early = request_header(request, "Expect") != NULL;
        return admit(request, method, path) || !can_answer_early ? MHD_YES
                                                                 : request_finish(request);
    }
    /* /healthz is admitted without the token. */
    if (*size)
        return receive(request, !g_str_equal(path, HEALTH_PATH), bytes, size);
    if (!request->response)
        router_answer(request, method, path);
    return request_finish(request);
}

static void free_request(G_GNUC_UNUSED void *data, G_GNUC_UNUSED struct MHD_Connection *connection,
                         void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode why) {
    g_clear_pointer((Request **)state, request_free);
    /* Otherwise the memory of the largest request would stay in our RSS for months. */
    malloc_trim(0);
}

static gboolean read_tls(Server *server, const Settings *settings, GError **error) {
    if (!settings->tls_certificate != !settings->tls_key)
        return fail(error, ERROR_REFUSED, "TLS needs both tls-certificate and tls-key");
    server->site.is_tls = settings->tls_key != NULL;
    return !server->site.is_tls ||
           (g_file_get_contents(settings->tls_certificate, &server->certificate, NULL, error) &&
            g_file_get_contents(settings->tls_key, &server->key, NULL, error));
}

static gboolean start_listener(Server *server, int socket_fd, GError **error) {
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };
    gboolean is_tls = server->site.is_tls;
    /* Without ITC, stopping would shut down systemd's copy of the socket too. */
    guint flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC |
                  (is_tls ? MHD_USE_TLS : 0);
    server->listener = MHD_start_daemon(
        flags, 0, NULL, NULL, handle, server, MHD_OPTION_LISTEN_SOCKET, socket_fd,
        MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, free_request, NULL, MHD_OPTION_ARRAY,
        is_tls ? tls : &tls[G_N_ELEMENTS(tls) - 1], MHD_OPTION_END);
    if (server->listener)
        return TRUE;
    return fail(error, ERROR_FAILED, "cannot serve %s%s", server->url,
                is_tls ? ": tls-certificate and tls-key must be a matching pair of PEM files" : "");
}

static gboolean open_for_requests(Server *server, GError **error) {
    Site *site = &server->site;
    int socket_fd = -1;
    if (!read_tls(server, server->settings, error) ||
        !(site->token = token_read_or_create(server->token_file, error)) ||
        (socket_fd = address_listen(server->settings->listen, error)) < 0)
        return FALSE;
    server->url = address_url(socket_fd, site->is_tls);
    if (!start_listener(server, socket_fd, error))
        return FALSE;
    server->notice_fd = address_publish(site->store_path, server->url, server->token_file);
    return TRUE;
}

Server *server_start(Settings *settings, const char *store_path, Daemon *daemon, GError **error) {
    /* If malloc is replaced (jemalloc, ASan), the first trim sets up glibc's, and must not race. */
    malloc_trim(0);
    Server *server = g_new0(Server, 1);
    server->site.store_path = g_strdup(store_path);
    server->site.daemon = daemon;
    server->settings = settings_ref(settings);
    server->token_file = token_path(settings, store_path);
    server->notice_fd = -1;
    if (open_for_requests(server, error))
        return server;
    server_stop(server);
    return NULL;
}

void server_set_settings(Server *server, Settings *settings) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->mutex);
    settings_ref(settings);
    settings_unref(server->settings);
    server->settings = settings;
}

const char *server_url(const Server *server) {
    return server->url;
}

void server_announce(const Server *server) {
    g_autofree char *url = token_in_url(server->url, server->site.token);
    if (isatty(STDERR_FILENO))
        g_message("the UI is at %s", url);
    else
        g_message("the UI is at %s (its token is in %s)", server->url, server->token_file);
}

void server_end_queries(Server *server) {
    g_atomic_int_set(&server->site.is_stopping, TRUE);
}

void server_stop(Server *server) {
    server_end_queries(server);
    address_withdraw(server->site.store_path, server->notice_fd);
    open_dumps_close();
    g_clear_pointer(&server->listener, MHD_stop_daemon);
    background_analysis_stop();
    settings_unref(server->settings);
    g_free(server->site.store_path);
    g_free(server->site.token);
    g_free(server->url);
    g_free(server->token_file);
    g_free(server->certificate);
    g_free(server->key);
    g_free(server);
}
