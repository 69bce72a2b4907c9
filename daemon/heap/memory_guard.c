#include "heap/memory_guard.h"

#include "heap/memory_limit.h"
#include "util/error.h"
#include "util/units.h"

enum { CHECK_EVERY_US = 100 * 1000, RESERVE_PARTS = 4, LARGEST_RESERVE = 1 << 30 };

static struct {
    guint64 reserve;
    PagerFailure on_shortage;
    gpointer data;
} guard;

void memory_guard_volunteer(void) {
    g_file_set_contents_full("/proc/self/oom_score_adj", "1000", -1, G_FILE_SET_CONTENTS_NONE, 0,
                             NULL);
}

static gpointer watch(G_GNUC_UNUSED gpointer unused) {
    while (memory_available() >= guard.reserve)
        g_usleep(CHECK_EVERY_US);
    guard.on_shortage(guard.data,
                      g_error_new(JSTRATA_ERROR, ERROR_UNAVAILABLE,
                                  "the analysis stopped because less than %s of memory was left; "
                                  "try again later, or on another host",
                                  format_size((gint64)guard.reserve).text));
    return NULL;
}

void memory_guard_start(PagerFailure on_shortage, gpointer data) {
    guard.reserve = MIN(memory_available() / RESERVE_PARTS, LARGEST_RESERVE);
    guard.on_shortage = on_shortage;
    guard.data = data;
    g_thread_unref(g_thread_new("memory guard", watch, NULL));
}
