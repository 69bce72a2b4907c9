#include "store/read/selection.h"

Selection *selection_new(void) {
    Selection *selection = g_new0(Selection, 1);
    selection->from_ms = TIME_EARLIEST;
    selection->to_ms = selection->at_ms = TIME_LATEST;
    return selection;
}

void selection_free(Selection *selection) {
    g_free(selection->service);
    g_free(selection->pool);
    g_free(selection->category);
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        g_free(selection->facts[fact]);
    g_clear_pointer(&selection->jvm_ids, g_array_unref);
    g_clear_pointer(&selection->thread, g_regex_unref);
    g_clear_pointer(&selection->frame, g_regex_unref);
    g_clear_pointer(&selection->baseline, selection_free);
    g_free(selection);
}

gboolean selection_has_facts(const Selection *selection) {
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        if (selection->facts[fact])
            return TRUE;
    }
    return FALSE;
}

gboolean fact_matches(const char *pattern, const char *value) {
    if (!value)
        return FALSE;
    gboolean any_start = *pattern == '*';
    pattern += any_start;
    gboolean any_end = g_str_has_suffix(pattern, "*");
    gsize length = strlen(pattern) - any_end;
    if (any_start && any_end)
        return memmem(value, strlen(value), pattern, length) != NULL;
    if (any_start)
        return g_str_has_suffix(value, pattern);
    return strncmp(value, pattern, length + !any_end) == 0;
}
