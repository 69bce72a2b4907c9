#include <fcntl.h>

/* The broker is no library, and this file of it needs no other. */
#include "attach/broker/files.c" // NOLINT(bugprone-suspicious-include)
#include "unit.h"

static char *make_place(const char *name) {
    char *path = g_build_filename(g_get_user_cache_dir(), name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    return path;
}

static void put_file(const char *name, const char *text) {
    g_autofree char *path = make_place(name);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

/* GLib's clean-up after a test follows a link to a folder, and deletes all that is in there. So
 * each link must lead to a file, or to nothing. */
static void put_link(const char *name, const char *target) {
    g_autofree char *path = make_place(name);
    g_assert_cmpint(symlink(target, path), ==, 0);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        g_error("%s led to a folder; unlinking it gave %d", name, unlink(path));
}

TEST(files_in_root, finds_what_a_process_with_that_root_would) {
    g_autofree char *outside = make_place("file");
    put_file("file", "outside");
    put_file("root/file", "top");
    put_file("root/only-in-root/file", "middle");
    put_file("root/only-in-root/b/file", "deep");
    put_link("root/a/absolute", "/only-in-root/file");
    put_link("root/a/upwards", "../../file");
    put_link("root/short", "/only-in-root/b");
    put_link("root/loop", "loop");
    put_link("root/out", outside);
    static const char *const CASES[][2] = {
        {"/file", "top"},
        {"../file", "top"},
        {"//only-in-root/./b//file", "deep"},
        {"/a/absolute", "middle"},
        {"/a/upwards", "top"},
        {"/short/file", "deep"},
        {"/short/../file", "middle"},
        {"/loop", ""},
        {"/out", ""},
        {"/file/../file", ""},
        {"/file/", ""},
        {"/a", ""},
        {"/none/../file", ""},
        {"", ""},
    };
    g_autofree char *path = make_place("root");
    AUTO_CLOSE int root = open(path, O_PATH);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        AUTO_CLOSE int fd = open_file_in_root(root, CASES[i][0]);
        char text[16] = "";
        g_assert_cmpint(fd < 0 ? 0 : read(fd, text, sizeof text - 1), >=, 0);
        g_assert_cmpstr(text, ==, CASES[i][1]);
    }
}
