#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/output/log.h"
#include "heap/process/child.h"
#include "http/query_route.h"
#include "query/sandbox/child.h"
#include "util/error.h"

enum { EXIT_USAGE = 2 };

#define COMMAND_ENTRY(name, summary) {#name, summary, command_##name},
static const struct {
    const char *name;
    const char *summary;
    Command run;
} TABLE[] = {COMMANDS(COMMAND_ENTRY)};

static void print_usage(FILE *out) {
    (void)fputs("Usage: jstrata COMMAND [OPTION...]\n\n"
                "An always-on history of what every JVM thread on this host was doing.\n\n",
                out);
    for (size_t i = 0; i < G_N_ELEMENTS(TABLE); i++)
        (void)fprintf(out, "  %-12s %s\n", TABLE[i].name, TABLE[i].summary);
    (void)fputs("\nSee jstrata COMMAND --help, or man jstrata.\n", out);
}

static gboolean dispatch(int argc, char **argv, GError **error) {
    const char *name = argv[0];
    if (g_str_equal(name, "--help") || g_str_equal(name, "-h") || g_str_equal(name, "help")) {
        print_usage(stdout);
        return TRUE;
    }
    if (g_str_equal(name, "--version")) {
        (void)puts(PACKAGE_STRING);
        return TRUE;
    }
    if (g_str_equal(name, QUERY_CHILD_COMMAND))
        return query_route_main(error);
    if (g_str_equal(name, HEAP_CHILD_COMMAND))
        return heap_child_main(error);
    for (size_t i = 0; i < G_N_ELEMENTS(TABLE); i++) {
        if (g_str_equal(name, TABLE[i].name)) {
            g_autofree char *program = g_strconcat("jstrata ", name, NULL);
            g_set_prgname(program);
            return TABLE[i].run(argc, argv, error);
        }
    }
    return fail(error, ERROR_USAGE, "\"%s\" is not a command; see jstrata --help", name);
}

static gboolean flush_results(GError **error) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return TRUE;
    return fail(error, ERROR_FAILED, "cannot write the result: %s", g_strerror(errno));
}

int main(int argc, char **argv) {
    /* All our text is UTF-8, and numbers never follow the user's locale. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    log_start();
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    g_autoptr(GError) error = NULL;
    if (dispatch(argc - 1, argv + 1, &error) && flush_results(&error))
        return EXIT_SUCCESS;
    g_log(G_LOG_DOMAIN, G_LOG_LEVEL_CRITICAL, "%s", error->message);
    return g_error_matches(error, JSTRATA_ERROR, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}
