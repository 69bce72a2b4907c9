/* What the commands that print one query of a selection have in common. */
#pragma once

#include "cli/output/table.h"
#include "cli/selection_flags.h"
#include "query/selection/query.h"

typedef struct {
    const char *summary;
    const ParameterFlag *flags;
    QueryFunc run;
    void (*print)(const Query *query, const json_t *result, TableFormat format);
    gboolean is_about_jvms; /* and so takes no filter of threads */
} QueryCommand;

gboolean query_command_main(const QueryCommand *command, int argc, char **argv, GError **error);

/* The same without a command line. */
gboolean query_command_run(const QueryCommand *command, const char *store_path,
                           const char *config_path, GHashTable *parameters, TableFormat format,
                           GError **error);

/* Opens the store in one read transaction. With a `config_path`, it follows that file's rules. */
Db *query_command_open(const char *store_path, const char *config_path, GError **error);

/* If samples of the selection have expired, says so, and what follows from it. */
void query_command_note_expiry(const Query *query, const char *consequence);

/* Prints the result's "peer_notes". */
void query_command_note_peers(const json_t *result);
