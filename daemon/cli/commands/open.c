#include "cli/commands/commands.h"
#include "cli/commands/history/findings.h"
#include "cli/importing.h"
#include "cli/opened_heap_dumps.h"
#include "cli/serving.h"
#include "util/privileges.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static char *temporary_folder;

/* It also runs in a signal handler, where readdir() may not. */
static void remove_temporary_folder(void) {
    int folder = open(temporary_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[4096];
    ssize_t length = syscall(SYS_getdents64, folder, entries, sizeof entries);
    for (ssize_t at = 0; at < length; at += ((struct dirent64 *)(entries + at))->d_reclen)
        unlinkat(folder, ((struct dirent64 *)(entries + at))->d_name, 0);
    close(folder);
    rmdir(temporary_folder);
}

static void on_early_stop(int number) {
    remove_temporary_folder();
    (void)raise(number);
}

static void remove_when_stopped(void) {
    const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = on_early_stop, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < G_N_ELEMENTS(stops); i++)
        sigaction(stops[i], &action, NULL);
}

/* The configuration's address and token are the service's, which may well be running. */
static gboolean serve_alongside(Settings *settings, const ServingFlags *flags,
                                const char *store_path, GError **error) {
    g_autofree char *token_file = g_build_filename(temporary_folder, "token", NULL);
    if (!flags->token_file && settings->token_file &&
        !settings_override(settings, "token-file", token_file, error))
        return FALSE;
    if (flags->listen)
        return serve_until_stopped(settings, store_path, error);
    if (settings_override(settings, "listen", "127.0.0.1:7470", NULL) &&
        serve_until_stopped(settings, store_path, NULL))
        return TRUE;
    return settings_override(settings, "listen", "127.0.0.1:0", error) &&
           serve_until_stopped(settings, store_path, error);
}

static gboolean show_thread_dumps(const ImportFlags *flags, const ImportJob *job, GError **error) {
    if (!import_paths(flags, job, &(guint){0}, error))
        return FALSE;
    (void)putchar('\n');
    gboolean is_printed = findings_print_all(job->store_path, error);
    (void)fflush(stdout);
    return is_printed;
}

gboolean command_open(int argc, char **argv, GError **error) {
    g_auto(ImportFlags) import_flags = {0};
    g_auto(ServingFlags) serving_flags = {0};
    const GOptionEntry entries[] = {
        IMPORT_OPTIONS(&import_flags), SERVING_OPTIONS(&serving_flags), {0}};
    const Usage usage = {
        "PATH...",
        "Prints the findings of saved dumps and serves their UI, keeping nothing.\n"
        "A PATH is a file, a folder, or - for standard input. A file may be a heap dump.",
        1,
        -1,
        {entries}};
    if (!options_parse(&usage, &argc, &argv, error))
        return FALSE;
    g_autoptr(Settings) settings = serving_settings(&serving_flags, error);
    g_autoptr(GPtrArray) heap_dumps = settings ? opened_heap_dumps_take(&argc, argv, error) : NULL;
    if (!heap_dumps || !(temporary_folder = g_dir_make_tmp("jstrata-open-XXXXXX", error)))
        return FALSE;
    remove_when_stopped();

    g_autofree char *store_path = g_build_filename(temporary_folder, "jstrata.db", NULL);
    const ImportJob job = {argv + 1, argc - 1, store_path, serving_flags.config, TABLE_TEXT, FALSE};
    gboolean is_done =
        privileges_drop_but_reading((RunAs){.store_path = store_path}, error) &&
        opened_heap_dumps_show(heap_dumps, store_path, import_flags.service, error) &&
        (!job.path_count || show_thread_dumps(&import_flags, &job, error)) &&
        (g_strcmp0(serving_flags.listen, "none") == 0 ||
         serve_alongside(settings, &serving_flags, store_path, error));
    remove_temporary_folder();
    return is_done;
}
