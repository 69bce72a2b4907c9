#include "heap/process/open_dumps.h"

#include "util/error.h"

typedef struct {
    gint64 summary_id;
    Analyzer *analyzer;
} OpenDump;

static GMutex lock;
static GSList *dumps;

static int compare_id(gconstpointer dump, gconstpointer id) {
    return ((const OpenDump *)dump)->summary_id != *(const gint64 *)id;
}

static void close_dump(gpointer data) {
    OpenDump *dump = data;
    analyzer_end(dump->analyzer);
    analyzer_unref(dump->analyzer);
    g_free(dump);
}

void open_dumps_add(gint64 summary_id, Analyzer *analyzer) {
    OpenDump *dump = g_new(OpenDump, 1);
    *dump = (OpenDump){summary_id, analyzer_ref(analyzer)};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    dumps = g_slist_prepend(dumps, dump);
}

void open_dumps_remove(gint64 summary_id) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GSList *found = g_slist_find_custom(dumps, &summary_id, compare_id);
    if (found) {
        close_dump(found->data);
        dumps = g_slist_delete_link(dumps, found);
    }
}

Analyzer *open_dumps_find(gint64 summary_id, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const GSList *found = g_slist_find_custom(dumps, &summary_id, compare_id);
    const OpenDump *dump = found ? found->data : NULL;
    if (!dump || analyzer_has_ended(dump->analyzer, 0))
        return fail_null(error, ERROR_NOT_FOUND,
                         "that heap dump is not open, so there is only its summary; if you have "
                         "the file, jstrata open FILE shows every object");
    return analyzer_ref(dump->analyzer);
}

json_t *open_dumps_ids(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    json_t *ids = json_array();
    for (const GSList *item = dumps; item; item = item->next) {
        const OpenDump *dump = item->data;
        if (!analyzer_has_ended(dump->analyzer, 0))
            json_array_append_new(ids, json_integer(dump->summary_id));
    }
    return ids;
}

void open_dumps_close(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_slist_free_full(g_steal_pointer(&dumps), close_dump);
}
