/* What `import` and `open` have in common. */
#pragma once

#include "cli/options.h"
#include "cli/output/table.h"

typedef struct {
    char *service;
    char *timezone;
} ImportFlags;

#define IMPORT_OPTIONS(flags)                                                                      \
    OPTION_TEXT("service", &(flags)->service, "NAME", "The service that the dumps are of"),        \
        OPTION_TEXT("timezone", &(flags)->timezone, "ZONE",                                        \
                    "Of times without one, such as UTC or Asia/Tokyo (local)")

typedef struct {
    char **paths;
    int path_count;
    const char *store_path;
    const char *config_path;
    TableFormat format;
    gboolean summarises; /* each JVM that has few dumps or no finding, under a table */
} ImportJob;

/* Stores what can be read, and prints a row for each JVM. What was refused has been named on
 * standard error, and is counted in *refusals. It fails if there was nothing to store. */
gboolean import_paths(const ImportFlags *flags, const ImportJob *job, guint *refusals,
                      GError **error);

void import_flags_clear(ImportFlags *flags);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImportFlags, import_flags_clear)
