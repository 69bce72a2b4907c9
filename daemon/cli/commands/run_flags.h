/* The command line of `run`. */
#pragma once

#include "cli/serving.h"

typedef struct {
    ServingFlags serving;
    char *db, *source, *interval, *pause_budget, *user, *host_name;
    GArray *pids; /* of int */
    GRegex *match;
    gint64 duration_ms; /* 0: until stopped */
} RunFlags;

gboolean run_flags_parse(RunFlags *flags, int argc, char **argv, GError **error);

/* Reads the configuration, and applies the flags to it. */
Settings *run_flags_settings(const RunFlags *flags, GError **error);

void run_flags_clear(RunFlags *flags);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunFlags, run_flags_clear)
