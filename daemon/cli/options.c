#include "cli/options.h"

#include "util/error.h"

#define SERVICE_STATE_DIR "/var/lib/jstrata"
#define SERVICE_STORE SERVICE_STATE_DIR "/jstrata.db"

/* GLib leaves the "--" that ends the flags in place when an operand begins with a dash. */
static void drop_separator(int *argc, char **argv) {
    for (int i = 1; i < *argc; i++) {
        if (g_str_equal(argv[i], "--")) {
            memmove(argv + i, argv + i + 1, (size_t)(*argc - i) * sizeof *argv);
            --*argc;
            return;
        }
    }
}

gboolean options_parse(const Usage *usage, int *argc, char ***argv, GError **error) {
    const char *name = (*argv)[0];
    g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
    g_option_context_set_summary(context, usage->summary);
    for (size_t i = 0; i < G_N_ELEMENTS(usage->entries) && usage->entries[i]; i++)
        g_option_context_add_main_entries(context, usage->entries[i], NULL);

    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, argc, argv, &cause))
        return fail(error, ERROR_USAGE, "%s; see jstrata %s --help", cause->message, name);
    drop_separator(argc, *argv);
    if (*argc - 1 < usage->fewest)
        return fail(error, ERROR_USAGE, "%s needs %s; see jstrata %s --help", name, usage->operands,
                    name);
    if (usage->most >= 0 && *argc - 1 > usage->most)
        return fail(error, ERROR_USAGE, "unexpected argument \"%s\"; see jstrata %s --help",
                    (*argv)[usage->most + 1], name);
    return TRUE;
}

static const char *chosen_store(const char *flag) {
    const char *path = flag ? flag : g_getenv("JSTRATA_DB");
    return path && *path ? path : NULL;
}

char *options_own_store(const char *flag) {
    if (chosen_store(flag))
        return g_strdup(chosen_store(flag));
    const char *state = g_getenv("XDG_STATE_HOME");
    return state && *state
               ? g_build_filename(state, "jstrata/jstrata.db", NULL)
               : g_build_filename(g_get_home_dir(), ".local/state/jstrata/jstrata.db", NULL);
}

char *options_any_store(const char *flag) {
    if (chosen_store(flag))
        return g_strdup(chosen_store(flag));
    char *path = options_own_store(NULL);
    /* Someone outside the group cannot see into the service's directory. With no store of their
     * own, they are better served by the error that says how to get access. */
    if (g_file_test(SERVICE_STORE, G_FILE_TEST_EXISTS) ||
        (!g_file_test(path, G_FILE_TEST_EXISTS) &&
         g_file_test(SERVICE_STATE_DIR, G_FILE_TEST_IS_DIR))) {
        g_free(path);
        path = g_strdup(SERVICE_STORE);
    }
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        g_message("using the store %s", path);
    return path;
}

gboolean options_parse_pid(const char *text, int *pid, GError **error) {
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &number, NULL))
        return fail(error, ERROR_USAGE, "\"%s\" is not a pid; jstrata list shows the JVMs' pids",
                    text);
    *pid = (int)number;
    return TRUE;
}
