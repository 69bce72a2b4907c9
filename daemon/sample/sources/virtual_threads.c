#include "sample/sources/virtual_threads.h"

#include <unistd.h>

#include "attach/broker/versions.h"

enum { ROOM_FOR_FILE = 16 * 1024 * 1024 };

typedef struct {
    Source source;
    AttachClient *client;
} VirtualThreads;

static const char *why_unavailable(Source *source) {
    const char *version = ((VirtualThreads *)source)->client->candidate->info->java_version;
    return can_dump_virtual_threads(version) ? NULL : OBSTACLES[OBSTACLE_UNSAFE_JDK].reason;
}

/* Platform threads are in the ordinary dumps, and with them those that the file shows mounted. */
static Dump *copy_hidden_threads(const Dump *dump) {
    g_autoptr(GHashTable) mounted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < dump->threads->len; i++)
        g_hash_table_add(mounted, GSIZE_TO_POINTER(dump_thread(dump, i)->carried_id));
    Dump *hidden = dump_new();
    for (guint i = 0; i < dump->threads->len; i++) {
        const Thread *thread = dump_thread(dump, i);
        if (thread->is_virtual && !g_hash_table_contains(mounted, GSIZE_TO_POINTER(thread->id)))
            dump_copy_thread(hidden, dump, thread);
    }
    return hidden;
}

static Dump *read_file(AttachClient *client, GError **error) {
    int fd = target_open_file(client->target, error);
    if (fd < 0)
        return NULL;
    Dump *dump = dump_parser_read_file(client->parser, fd, error);
    close(fd);
    return dump;
}

static void take(Source *source, const SourceRequest *request, SourceResult *result) {
    AttachClient *client = ((VirtualThreads *)source)->client;
    BrokerRequest message = {.kind = REQUEST_VIRTUAL_THREADS, .needed_bytes = ROOM_FOR_FILE};
    g_autoptr(GError) error = NULL;
    g_autoptr(AttachReply) reply = attach_client_ask(client, &message, request, result, &error);
    result->whole_dump = reply ? read_file(client, &error) : NULL;
    Obstacle obstacle = target_obstacle(client->target);
    target_remove_file(client->target);
    if (!result->whole_dump) {
        gboolean is_cancelled = obstacle == OBSTACLE_CANCELLED || obstacle == OBSTACLE_PAUSED;
        result->outcome = is_cancelled ? SAMPLE_CANCELLED : SAMPLE_FAILED;
        result->failure = (SourceFailure){.obstacle = obstacle, .reason = g_strdup(error->message)};
        return;
    }
    client->unanswered = (Unanswered){0};
    result->dump = copy_hidden_threads(result->whole_dump);
    result->dump->source = result->whole_dump->source = SOURCE_VIRTUAL;
}

Source *virtual_threads_new(AttachClient *client) {
    VirtualThreads threads = {{take, why_unavailable, (void (*)(Source *))g_free}, client};
    return g_memdup2(&threads, sizeof threads);
}
