#include "export/files/export.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/profile_command.h"
#include "util/error.h"

static const ParameterFlag FLAGS[] = {
    {"format", "FORMAT", "collapsed, pprof, speedscope, jstack, html or snapshot"},
    {"search", "TEXT", "Only stacks with a name that holds this"},
    {0},
};

static gboolean is_same_file(const char *one, const char *other) {
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* `path` is NULL for standard output. */
static gboolean check_destination(const char *path, const ExportFormat *format,
                                  const char *store_path, GError **error) {
    if (!path && format->is_binary && isatty(STDOUT_FILENO))
        return fail(error, ERROR_USAGE, "%s is not text: name a file with -o, or use a pipe",
                    format->name);
    if (path && is_same_file(path, store_path))
        return fail(error, ERROR_USAGE, "%s is the store itself: name another file", path);
    return TRUE;
}

static gboolean copy_to(const Export *export, FILE *out) {
    if (export->bytes)
        return fwrite(export->bytes->str, 1, export->bytes->len, out) == export->bytes->len;
    char buffer[1 << 16];
    ssize_t length;
    while ((length = read(export->fd, buffer, sizeof buffer)) > 0) {
        if (fwrite(buffer, 1, length, out) != (size_t)length)
            return FALSE;
    }
    return length == 0;
}

static gboolean write_export(const Export *export, const char *path, GError **error) {
    FILE *out = path ? fopen(path, "we") : stdout;
    gboolean written = out && copy_to(export, out);
    if (out && path && fclose(out) != 0)
        written = FALSE;
    return written || fail(error, ERROR_FAILED, "cannot write %s: %s", path ? path : "the result",
                           g_strerror(errno));
}

gboolean command_export(int argc, char **argv, GError **error) {
    g_autofree char *output = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write this file", "FILE"}, {0}};
    g_auto(ProfileCommand) command = {0};
    if (!profile_command_parse(&command, "Write a selection for other tools and people.", FLAGS,
                               entries, argc, argv, error))
        return FALSE;
    const char *path = g_strcmp0(output, "-") == 0 ? NULL : output;
    const ExportFormat *format = export_format(command.parameters, error);
    if (!format ||
        (!export_is_profile(format) &&
         !selection_flags_refuse(command.parameters, PROFILE_ONLY_FLAGS " search", format->name,
                                 error)) ||
        !check_destination(path, format, command.store_path, error) ||
        !profile_command_open(&command, error))
        return FALSE;
    g_autoptr(Export) export =
        export_selection(command.db, command.settings, command.parameters, error);
    g_clear_pointer(&command.db, db_close);
    for (guint i = 0; export && i < export->notes->len; i++)
        g_message("%s", (char *)export->notes->pdata[i]);
    return export && write_export(export, path, error);
}
