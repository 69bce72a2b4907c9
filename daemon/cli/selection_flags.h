/* The flags of a selection, collected in the same table as a URL's parameters:
 *
 *   g_autoptr(SelectionFlags) flags = selection_flags_new(SELECT_THREADS, own_parameters);
 *   Usage usage = {..., .entries = {own_entries, selection_flags_entries(flags)}};
 *   options_parse(&usage, ...), then selection_flags_table(flags, error)
 */
#pragma once

#include "query/selection/selection.h"

typedef struct SelectionFlags SelectionFlags;

typedef struct {
    const char *name;
    const char *placeholder; /* NULL for a switch, whose value is "1" */
    const char *help;
} ParameterFlag;

/* What a command can select besides JVMs and a range. */
enum { SELECT_THREADS = 1 << 0, SELECT_BASELINE = 1 << 1 };

/* `more` are further flags for the table. It ends with an empty one, and may be NULL. */
SelectionFlags *selection_flags_new(guint parts, const ParameterFlag *more);
void selection_flags_free(SelectionFlags *flags);

/* Adds further flags, before the entries are asked for. */
void selection_flags_add(SelectionFlags *flags, const ParameterFlag *more);

const GOptionEntry *selection_flags_entries(SelectionFlags *flags);

/* The flags that were given, name to value. It lasts as long as `flags`. One that was given
 * twice is an error, as is a selection that makes no sense. */
GHashTable *selection_flags_table(SelectionFlags *flags, GError **error);

/* Fails if one of these flags, with spaces between them, was given: `what` cannot use them. */
gboolean selection_flags_refuse(GHashTable *table, const char *names, const char *what,
                                GError **error);

#define PROFILE_ONLY_FLAGS "by transform capture detail"
#define BASELINE_FLAGS "baseline-from baseline-to baseline-service baseline-pid baseline-jvm-id"
#define DUMP_ONLY_FLAGS "activity category peer path statement request"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SelectionFlags, selection_flags_free)
