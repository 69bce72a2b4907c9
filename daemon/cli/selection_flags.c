#include "cli/selection_flags.h"

#include "cli/options.h"
#include "util/error.h"

static const ParameterFlag SELECTION[] = {
    {"service", "NAME", "Only this service"},
    {"pid", "PID", "Only this process"},
    {"jvm-id", "ID,...", "Only these JVMs of the jvms view"},
    {"from", "TIME", "From this time: 03:12, 2026-03-04T03:12, -15m or epoch milliseconds"},
    {"to", "TIME", "Up to this time"},
    {"at", "TIME", "Around this time"},
    {"window", "DURATION", "How much around --at (2m), or up to now"},
    {0},
};

static const ParameterFlag THREADS[] = {
    {"thread", "REGEX", "Only threads whose name matches"},
    {"frame", "REGEX", "Only stacks with a frame that matches"},
    {"pool", "NAME", "Only this pool, such as 'http-nio-8080-exec-*'"},
    {"category", "NAME", "Only this category of calls"},
    {"peer", "ADDRESS", "Only threads that wait for this peer, such as 10.0.3.7:5432 or '*:5432'"},
    {"path", "FILE", "Only threads that read or write this file, such as '/var/log/*'"},
    {"statement", "SQL", "Only threads that run this statement, such as '*FROM prices*'"},
    {"request", "REQUEST", "Only threads that work on this request, such as 'GET /cart/{id}'"},
    {"activity", "NAME,...", "running, blocked, waiting, network, disk, sleeping, idle or all"},
    {0},
};

static const ParameterFlag BASELINE[] = {
    {"baseline-from", "TIME", "Compare with the range from this time"},
    {"baseline-to", "TIME", "The end of that range"},
    {"baseline-service", "NAME", "Compare with this service"},
    {"baseline-pid", "PID", "Compare with this process"},
    {"baseline-jvm-id", "ID,...", "Compare with these JVMs"},
    {0},
};

typedef struct {
    const char *name;
    char **texts;
    gboolean switched_on;
} Value;

struct SelectionFlags {
    GArray *entries;   /* of GOptionEntry */
    GPtrArray *values; /* of Value, where the entries point */
    GHashTable *table;
};

static void value_free(gpointer data) {
    Value *value = data;
    g_strfreev(value->texts);
    g_free(value);
}

void selection_flags_add(SelectionFlags *flags, const ParameterFlag *more) {
    for (const ParameterFlag *flag = more; flag && flag->name; flag++) {
        Value *value = g_new0(Value, 1);
        value->name = flag->name;
        g_ptr_array_add(flags->values, value);
        GOptionEntry text = {
            flag->name,       0, 0, G_OPTION_ARG_FILENAME_ARRAY, &value->texts, flag->help,
            flag->placeholder};
        GOptionEntry toggle = OPTION_FLAG(flag->name, &value->switched_on, flag->help);
        g_array_append_vals(flags->entries, flag->placeholder ? &text : &toggle, 1);
    }
}

SelectionFlags *selection_flags_new(guint parts, const ParameterFlag *more) {
    SelectionFlags *flags = g_new0(SelectionFlags, 1);
    flags->entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    flags->values = g_ptr_array_new_with_free_func(value_free);
    flags->table = g_hash_table_new(g_str_hash, g_str_equal);
    selection_flags_add(flags, SELECTION);
    selection_flags_add(flags, parts & SELECT_THREADS ? THREADS : NULL);
    selection_flags_add(flags, parts & SELECT_BASELINE ? BASELINE : NULL);
    selection_flags_add(flags, more);
    return flags;
}

void selection_flags_free(SelectionFlags *flags) {
    g_array_unref(flags->entries);
    g_ptr_array_unref(flags->values);
    g_hash_table_unref(flags->table);
    g_free(flags);
}

const GOptionEntry *selection_flags_entries(SelectionFlags *flags) {
    return &g_array_index(flags->entries, GOptionEntry, 0);
}

GHashTable *selection_flags_table(SelectionFlags *flags, GError **error) {
    for (guint i = 0; i < flags->values->len; i++) {
        const Value *value = flags->values->pdata[i];
        if (value->texts && value->texts[1])
            return fail_null(error, ERROR_USAGE,
                             "--%s is given twice; give it once, as --help shows", value->name);
        if (value->texts || value->switched_on)
            g_hash_table_insert(flags->table, (gpointer)value->name,
                                value->texts ? value->texts[0] : "1");
    }
    /* Wrong usage is told as such, whether or not there is a store. */
    g_autoptr(Selection) selection = selection_parse(flags->table, error);
    return selection ? flags->table : NULL;
}

gboolean selection_flags_refuse(GHashTable *table, const char *names, const char *what,
                                GError **error) {
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    for (char **name = list; *name; name++) {
        if (g_hash_table_contains(table, *name))
            return fail(error, ERROR_USAGE, "--%s does not apply to %s; leave it out", *name, what);
    }
    return TRUE;
}
