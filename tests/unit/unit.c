#include "unit.h"

#include <ftw.h>
#include <unistd.h>

typedef struct {
    const char *path;
    GTestFunc run;
} Test;

static GArray *tests;

void unit_register(const char *path, GTestFunc test) {
    if (!tests)
        tests = g_array_new(FALSE, FALSE, sizeof(Test));
    g_array_append_vals(tests, &(Test){path, test}, 1);
}

static int remove_link(const char *path, G_GNUC_UNUSED const struct stat *status, int kind,
                       G_GNUC_UNUSED struct FTW *place) {
    return kind == FTW_SL ? unlink(path) : 0;
}

/* GLib deletes a test's folders afterwards, and follows symbolic links as it does. So a link to a
 * folder elsewhere would cost that folder's contents. */
static void run_test(gconstpointer test) {
    g_autofree char *folders = g_path_get_dirname(g_get_user_cache_dir());
    ((const Test *)test)->run();
    g_assert_cmpint(nftw(folders, remove_link, 16, FTW_PHYS), ==, 0);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    /* Warnings are how the product speaks to its operator, so they are no failure here. */
    g_log_set_always_fatal(G_LOG_LEVEL_ERROR);
    for (guint i = 0; i < tests->len; i++)
        g_test_add_data_func(g_array_index(tests, Test, i).path, &g_array_index(tests, Test, i),
                             run_test);
    return g_test_run();
}
