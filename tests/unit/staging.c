#include "staging.h"

#include "parse/java_names.h"

#include <glib/gstdio.h>

Stack *stage_stack(const char *methods) {
    g_auto(GStrv) words = g_strsplit(methods, " ", 0);
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func((GDestroyNotify)frame_unref);
    for (char **word = words; *word; word++) {
        gboolean native = **word == '!';
        g_autoptr(GString) method = g_string_new(*word + native);
        const char *colon = strchr(method->str, ':');
        int line = colon ? (int)g_ascii_strtoll(colon + 1, NULL, 10) : 88;
        g_string_truncate(method, strcspn(method->str, ":"));
        java_name_normalise(method);
        g_ptr_array_add(frames, frame_new(method->str, "A.java", native ? LINE_NATIVE : line));
    }
    return stack_new((Frame *const *)frames->pdata, frames->len, FALSE);
}

Rules *stage_rules(const char *text, const char *app_package, GError **error) {
    char *packages[] = {(char *)app_package, NULL};
    g_autofree char *path = g_build_filename(g_get_user_config_dir(), "my.rules", NULL);
    if (text) {
        g_assert_cmpint(g_mkdir_with_parents(g_get_user_config_dir(), 0700), ==, 0);
        g_assert_true(g_file_set_contents(path, text, -1, NULL));
    }
    Settings settings = {.rules_file = text ? path : NULL, .defaults.app_packages = packages};
    return rules_load(&settings, error);
}
